#include "plugin/lldb/step/live_slots.h"

#include "disasm/support/text.h"

#include <lldb/API/SBProcess.h>
#include <lldb/API/SBSymbolContextList.h>
#include <llvm/Demangle/Demangle.h>

namespace clew {
namespace {

constexpr unsigned maxLinkMaps = 1 << 14;

/// The loader's own list. LLDB's puts the libraries that it expected before the preloaded ones.
std::vector<lldb::SBModule> searchOrder(lldb::SBTarget target, const lldb::SBModule &asker) {
  const Address word = target.GetAddressByteSize();
  const auto field = [&](Address record, unsigned index) {
    lldb::SBError error;
    const Address value = target.GetProcess().ReadPointerFromMemory(record + index * word, error);
    return error.Fail() ? 0 : value;
  };
  constexpr unsigned firstMap = 1;
  constexpr unsigned dynamicSection = 2;
  constexpr unsigned nextMap = 3;
  lldb::SBSymbolContextList found = target.FindSymbols("_r_debug", lldb::eSymbolTypeData);
  lldb::SBSymbolContext loader = found.GetContextAtIndex(found.GetSize() - 1);
  std::vector<lldb::SBModule> order;
  Address map = field(loader.GetSymbol().GetStartAddress().GetLoadAddress(target), firstMap);
  for (; map != 0 && order.size() < maxLinkMaps; map = field(map, nextMap))
    order.push_back(target.ResolveLoadAddress(field(map, dynamicSection)).GetModule());
  // What follows the loader was opened later, and a library sees itself before the rest of those.
  const auto later = std::ranges::find(order, loader.GetModule());
  if (const auto own = std::find(later, order.end(), asker); own != order.end())
    std::rotate(later, own, own + 1);
  return order.empty() ? modulesOf(target) : order;
}

std::string describe(lldb::SBAddress address) {
  const llvm::StringRef name = address.GetSymbol().GetName();
  return nameOf(address.GetModule()) + "`" + (name.empty() ? "?" : printable(name));
}

class LiveSlots {
public:
  Destination operator()(Address slot);

  LoadedCode &code;
  lldb::SBTarget target;
  lldb::SBModule module;
  std::shared_ptr<Module> own;
  std::vector<lldb::SBModule> scope;

private:
  std::optional<Address> boundValue(Address slot);
  Destination predict(Address slot);
};

std::optional<Address> LiveSlots::boundValue(Address slot) {
  const std::optional<Address> bias = loadBias(target, module);
  if (!bias || !hasLiveProcess(target))
    return std::nullopt;
  const Image &image = own->image();
  lldb::SBError error;
  const Address value = target.GetProcess().ReadPointerFromMemory(slot + *bias, error);
  const Address initial = image.readInteger(slot, image.architecture.pointerSize).value_or(0);
  if (error.Fail() || value == 0 || value == initial || value == initial + *bias)
    return std::nullopt;
  return value;
}

Destination LiveSlots::operator()(Address slot) {
  const std::optional<Address> value = boundValue(slot);
  if (!value)
    return predict(slot);
  CodeAddress callee = own->image().architecture.codeAddress(*value);
  if (const std::optional<Place> place = code.find(target, callee))
    for (const Thunk &thunk : place->code->recognizer().chainFrom(place->inFile))
      if (thunk.target)
        callee = place->at(*thunk.target).loaded();
  return {callee.address, describe(target.ResolveLoadAddress(callee.address))};
}

Destination LiveSlots::predict(Address slot) {
  const DynamicSymbols::Reference reference = own->dynamicSymbols().referenceAt(slot);
  if (reference.name.empty())
    return {.description = "what its resolver picks (not bound yet)"};
  const std::string name = printable(llvm::demangle(reference.name));
  for (const lldb::SBModule &candidate : scope) {
    const auto file = candidate.IsValid() && candidate.IsFileBacked()
                          ? llvm::expectedToOptional(code.open(target, candidate))
                          : std::nullopt;
    const auto *definition = file ? (*file)->dynamicSymbols().find(reference) : nullptr;
    if (!definition)
      continue;
    const std::string version = definition->version.empty() ? "" : "@" + definition->version;
    const Address address = definition->address + loadBias(target, candidate).value_or(0);
    return {.description = nameOf(candidate) + "`" + name + printable(version) +
                           " (not bound yet; " +
                           (definition->isIndirect ? "its resolver is at " : "it is at ") +
                           hex(address) + ")"};
  }
  return {.description = name + " (not bound yet; no loaded module defines it)"};
}

} // namespace

SlotReader liveSlots(LoadedCode &code, const lldb::SBTarget &target, const lldb::SBModule &module,
                     std::shared_ptr<Module> own) {
  return LiveSlots{code, target, module, std::move(own), searchOrder(target, module)};
}

} // namespace clew
