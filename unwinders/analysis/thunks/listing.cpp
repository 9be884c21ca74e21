#include "unwinders/analysis/thunks/listing.h"

#include "disasm/support/text.h"
#include "unwinders/analysis/thunks/finder.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

namespace clew {
namespace {

std::string readable(llvm::StringRef name) {
  // Microsoft's manglings are full of at signs, but never end in one and a word in lower case.
  std::size_t at = name.starts_with("?") ? name.rfind('@') : name.find('@');
  if (name.starts_with("?") && name.substr(at).lower() != name.substr(at))
    at = name.size();
  return printable(llvm::demangle(name.take_front(at)) + name.substr(at).str());
}

std::vector<const Thunk *> chainFrom(const PlanTable &plans, const Thunk &first) {
  std::vector<const Thunk *> chain{&first};
  while (const std::optional<CodeAddress> target = chain.back()->target) {
    const Thunk *next = plans.thunkAt(target->address);
    if (!next || next->range.start != target->address || llvm::is_contained(chain, next))
      break;
    chain.push_back(next);
  }
  return chain;
}

Destination destinationOf(const Image &image, const PlanTable &plans, const Thunk &thunk,
                          Address bias, const SlotReader &readSlot) {
  if (thunk.target)
    return {thunk.target->address + bias, readable(nameAt(image, plans, thunk.target->address))};
  if (!thunk.slot)
    return {.description =
                "the address in " + image.architecture.registers[thunk.targetRegister].name};
  const auto found = image.pointerSlots.find(thunk.boundSlot.value_or(*thunk.slot));
  if (found == image.pointerSlots.end())
    return {.description = "the loader's lazy resolver"};
  if (readSlot)
    return readSlot(found->first);
  const PointerSlot &slot = found->second;
  if (!slot.library.empty())
    return {.description = readable(slot.symbol) + " in " + printable(slot.library)};
  if (!slot.symbol.empty())
    return {.description = readable(slot.symbol) + " (not bound yet)"};
  const Address resolver = image.architecture.codeAddress(slot.target.value_or(0)).address;
  return {.description =
              "what the resolver " + readable(nameAt(image, plans, resolver)) + " picks"};
}

std::string describe(const Destination &destination) {
  return (destination.address ? hex(*destination.address) + " " : "") + destination.description;
}

} // namespace

std::vector<ListedThunk> listThunks(const Image &image, const PlanTable &plans, Address bias,
                                    const SlotReader &readSlot) {
  std::vector<ListedThunk> listed;
  listed.reserve(plans.thunks.size());
  for (const Thunk &thunk : plans.thunks)
    listed.push_back(
        {thunk.range.start + bias, thunk.kind, thunk.name,
         destinationOf(image, plans, *chainFrom(plans, thunk).back(), bias, readSlot)});
  return listed;
}

std::string thunksAsText(llvm::ArrayRef<ListedThunk> thunks) {
  std::string text;
  for (const ListedThunk &thunk : thunks)
    text += llvm::formatv("{0}  {1,-14}  {2} -> {3}\n", hex(thunk.address), nameOf(thunk.kind),
                          readable(thunk.name), describe(thunk.destination));
  return thunks.empty() ? "No thunks.\n" : text;
}

std::string thunksAsJson(llvm::ArrayRef<ListedThunk> thunks) {
  llvm::json::Array array;
  for (const ListedThunk &thunk : thunks) {
    const std::optional<Address> &target = thunk.destination.address;
    array.push_back(llvm::json::Object{
        {"address", hex(thunk.address)},
        {"target", target ? llvm::json::Value(hex(*target)) : nullptr},
        {"kind", nameOf(thunk.kind)},
        {"name", llvm::json::isUTF8(thunk.name) ? thunk.name : llvm::json::fixUTF8(thunk.name)}});
  }
  return llvm::formatv("{0:2}\n", llvm::json::Value(std::move(array)));
}

std::string describeChain(const Image &image, const PlanTable &plans, Address address, Address bias,
                          const SlotReader &readSlot) {
  const Thunk *first = plans.thunkAt(address);
  if (!first)
    return "";
  const std::vector<const Thunk *> chain = chainFrom(plans, *first);
  std::string text = "It is a thunk:\n";
  for (const Thunk *thunk : chain)
    text +=
        llvm::formatv("  {0} {1} {2} ({3}{4})\n", thunk == first ? "  " : "->",
                      hex(thunk->range.start + bias), readable(thunk->name), nameOf(thunk->kind),
                      thunk->slot ? ", through the slot at " + hex(*thunk->slot + bias) : "");
  return text + "  -> " + describe(destinationOf(image, plans, *chain.back(), bias, readSlot)) +
         "\n";
}

} // namespace clew
