#include "unwinders/walker/atlas.h"

#include "unwinders/memory/call_sites.h"
#include "unwinders/memory/memory_code.h"
#include "unwinders/signals/trampolines.h"

namespace clew {

Atlas::Atlas(const Snapshot &snapshot, CompanionCache &cache)
    : snapshot(snapshot), cache(cache), memory{snapshot.architecture, snapshot.isBigEndian,
                                               std::bind_front(&Snapshot::read, &snapshot)} {}

Atlas::OpenModule &Atlas::open(const LoadedModule &module) {
  const auto [position, isNew] = modules.try_emplace(&module);
  OpenModule &opened = position->second;
  if (!isNew)
    return opened;
  if (module.state == LoadedModule::State::Missing)
    opened.ending = {"missing-module", "the file of " + module.name + " was not found"};
  else if (module.state == LoadedModule::State::Mismatched)
    opened.ending = {"mismatched-module", module.path + " is not the file that was loaded"};
  else if (llvm::Error error = ModuleTables::open(snapshot, module, cache).moveInto(opened.tables))
    opened.ending = {"unreadable-module", module.name + ": " + llvm::toString(std::move(error))};
  return opened;
}

Step Atlas::findStep(FrameSite site) {
  const Address inside = site.pc - Address{site.isReturnAddress};
  site.mayBeCode = snapshot.mayBeCode(inside);
  const LoadedModule *module = site.mayBeCode ? snapshot.moduleAt(inside) : nullptr;
  if (module && open(*module).tables)
    return open(*module).tables->stepAt(snapshot.wrapped(inside - module->bias),
                                        site.isReturnAddress);
  if (site.mayBeCode && !isReadable(inside))
    return {.ending = module ? open(*module).ending : Ending::unreadable(snapshot, inside)};
  const MemoryCode code = MemoryCode::analyse(memory, site);
  // The walker follows frame pointers itself.
  if (code.method == MemoryCode::Method::FramePointer)
    return {Method::Memory, {.unknown = Reason::NoWayOut}};
  return {code.method == MemoryCode::Method::JustCalled ? Method::Call : Method::Memory,
          Recipe::of(code.rule())};
}

std::optional<Step> Atlas::findReturn(CodeAddress returnAddress) {
  const auto [pc, mode] = returnAddress;
  const FrameSite site{.pc = pc, .mode = mode, .isReturnAddress = true};
  if (snapshot.mayBeCode(pc)) {
    constexpr unsigned longestTrampoline = 32;
    const std::unique_ptr<Image> code =
        memory.imageAround(pc, rangeAround(pc, 0, longestTrampoline));
    Decoder decoder(*code);
    if (const std::optional<Trampoline> trampoline = readTrampoline(*code, decoder, returnAddress))
      return Step{Method::Memory, Recipe::of(trampoline->steps.front().rule)};
  }
  if (!snapshot.mayBeCode(pc - 1))
    return std::nullopt;
  Step step = findStep(site);
  // Code that is missing cannot be checked, and a table may know of a signal frame of another kind.
  if (step.recipe.isSignalFrame || !isReadable(pc - 1) || isAfterCall(returnAddress))
    return step;
  return std::nullopt;
}

const Step &Atlas::fromInterrupted(const RegisterValues &registers, bool isModeKnown) {
  FrameSite site{.pc = registers.pc.address,
                 .readRegister = [&](Register reg) { return registers.get(reg); }};
  if (isModeKnown || registers.pc.mode == Mode::Compressed)
    site.mode = registers.pc.mode;
  return interrupted.emplace_back(findStep(std::move(site)));
}

const Step *Atlas::fromReturn(CodeAddress returnAddress) {
  const auto [position, isNew] = returns.try_emplace(returnAddress);
  std::optional<Step> &step = position->second;
  if (isNew)
    step = findReturn(returnAddress);
  return step ? &*step : nullptr;
}

bool Atlas::isAfterCall(CodeAddress address) {
  if (address.address % snapshot.architecture.alignmentOf(address.mode) != 0 ||
      !snapshot.mayBeCode(address.address - 1))
    return false;
  TargetMemory code = memory;
  if (const LoadedModule *module = snapshot.moduleAt(address.address - 1);
      module && open(*module).tables)
    code.processorFlags = open(*module).tables->image().processorFlags;
  return followsCall(code, address);
}

const CodePlace &Atlas::placeOf(Address address) {
  const auto [position, isNew] = places.try_emplace(address);
  CodePlace &place = position->second;
  const LoadedModule *module = isNew ? snapshot.moduleAt(address) : nullptr;
  if (module && open(*module).tables) {
    place = open(*module).tables->placeOf(snapshot.wrapped(address - module->bias));
    if (place.functionStart)
      place.functionStart = snapshot.wrapped(*place.functionStart + module->bias);
  }
  return place;
}

std::vector<std::string> Atlas::warnings() const {
  std::vector<std::string> found;
  for (const auto &[module, opened] : modules)
    if (const std::string cause = opened.tables ? opened.tables->debugFailure() : "";
        !cause.empty())
      found.push_back(module->name + " may lack names and source lines: " + cause);
  return found;
}

} // namespace clew
