#include "plugin/lldb/memory/memory_modules.h"

#include "disasm/isa/microcontroller.h"
#include "plugin/lldb/memory/missing_dlls.h"
#include "plugin/lldb/module_facts.h"
#include "unwinders/analysis/memory/call_sites.h"
#include "unwinders/walker/evaluator.h"
#include "unwinders/writers/subprograms.h"

#include <llvm/ADT/SetVector.h>

namespace clew {
namespace {

/// How many words at each end of a frame may be its return address.
constexpr std::uint64_t wordsSearched = 32;
/// Past this many, they are all made anew, so that checking them stays quick.
constexpr std::size_t maxMappings = 512;

/// The address in the module that holds it, if any does. A module of ours hides that one from
/// LLDB's own lookup.
lldb::SBAddress inHost(const lldb::SBTarget &target, Address address) {
  for (lldb::SBModule &module : modulesOf(target))
    if (const std::optional<Address> bias = loadBias(target, module))
      if (lldb::SBAddress found = module.ResolveFileAddress(address - *bias);
          found.GetSection().IsValid())
        return found;
  return {};
}

llvm::SetVector<Address> possibleReturnAddresses(const lldb::SBFrame &frame, const Memory &memory) {
  const Architecture &abi = memory.architecture;
  llvm::SetVector<Address> found;
  const auto add = [&](std::optional<Address> value) {
    if (value && *value != 0)
      found.insert(*value);
  };
  if (abi.hasLinkRegister())
    add(siteOf(frame, memory).readRegister(abi.returnAddress));
  const AddressRange extent{frame.GetSP(), frame.GetCFA()};
  const std::uint64_t words = extent.start < extent.end ? extent.size() / abi.pointerSize : 0;
  for (std::uint64_t i = 0; i < std::min(words, wordsSearched); ++i) {
    add(memory.readPointer(extent.end - ((i + 1) * abi.pointerSize)));
    add(memory.readPointer(extent.start + (i * abi.pointerSize)));
  }
  return found;
}

} // namespace

void MemoryModules::cover(const lldb::SBFrame &frame) {
  const lldb::SBTarget target = frame.GetThread().GetProcess().GetTarget();
  const std::optional<LldbProcess> memory = memoryOf(target);
  if (!memory)
    return;
  FrameSite site = siteOf(frame, *memory);
  // Most minidumps do not say which memory is executable.
  site.mayBeCode |= frame.GetModule().IsValid() && isMissingDll(target, frame.GetModule());
  const Architecture &abi = memory->architecture;
  // LLDB has taken the lowest bit off the token. Any token brings the plans for all of them.
  if (const Microcontroller *chip = abi.microcontroller;
      chip && frame.GetPC() >= chip->tokens.start)
    exceptions.cover(target, abi, chip->plainTokens.front());
  else
    cover(target, *memory, site);
}

void MemoryModules::checkToken(const lldb::SBFrame &frame) {
  lldb::SBThread thread = frame.GetThread();
  const lldb::SBTarget target = thread.GetProcess().GetTarget();
  const std::optional<LldbProcess> memory = memoryOf(target);
  if (!memory || frame.GetFrameID() == 0 || !memory->architecture.microcontroller)
    return;
  for (const Address pointer :
       possibleReturnAddresses(thread.GetFrameAtIndex(frame.GetFrameID() - 1), *memory))
    if (memory->architecture.codeAddress(pointer).address == frame.GetPC()) {
      exceptions.cover(target, memory->architecture, pointer);
      return;
    }
}

bool MemoryModules::coverHiddenCaller(const lldb::SBFrame &last) {
  lldb::SBThread thread = last.GetThread();
  lldb::SBTarget target = thread.GetProcess().GetTarget();
  const std::optional<LldbProcess> memory = memoryOf(target);
  if (!memory)
    return false;
  const std::uint32_t next = last.GetFrameID() + 1;
  if (isTrampoline(*memory, last.GetPC()))
    return coverInterrupted(last, *memory) && thread.GetFrameAtIndex(next).IsValid();
  for (const Address pointer : possibleReturnAddresses(last, *memory)) {
    if (exceptions.cover(target, memory->architecture, pointer) &&
        thread.GetFrameAtIndex(next).IsValid())
      return true;
    const CodeAddress caller = memory->architecture.codeAddress(pointer);
    const FrameSite site{{caller.address, /*isReturnAddress=*/true}, caller.mode};
    const lldb::SBModule host = target.ResolveLoadAddress(site.inside()).GetModule();
    const bool mayBeCaller =
        host.IsValid()
            ? isMissingDll(target, host) &&
                  memory->readPointer(last.GetCFA() - memory->architecture.pointerSize) == pointer
            : memory->mayBeCode(site.inside()) &&
                  (followsCall(*memory, caller) || isTrampoline(*memory, caller.address));
    if (!mayBeCaller || !cover(target, *memory, site))
      continue;
    if (thread.GetFrameAtIndex(next).IsValid())
      return true;
    removeIf(target, [&](const Mapping &mapping) { return &mapping == &mappings.back(); });
  }
  return false;
}

bool MemoryModules::coverInterrupted(const lldb::SBFrame &trampoline, const Memory &memory) {
  const Architecture &abi = memory.architecture;
  const lldb::SBProcess process = trampoline.GetThread().GetProcess();
  const FrameSite handler = siteOf(trampoline, memory);
  const Rule rule = MemoryCode::analyse(memory, handler).rule();
  Evaluator evaluator(memory, handler, rule);
  const std::optional<Address> pc = evaluator.valueAt(rule.returnAddress);
  if (!pc || process.GetTarget().ResolveLoadAddress(*pc).GetModule().IsValid())
    return false;
  const auto readRegister = [&](Register reg) {
    return reg == abi.stackPointer ? evaluator.cfa : evaluator.valueAt(rule.locationOf(reg));
  };
  return cover(process.GetTarget(), memory,
               {{abi.codeAddress(*pc).address}, {}, readRegister, memory.mayBeCode(*pc)});
}

bool MemoryModules::cover(lldb::SBTarget target, const Memory &memory, const FrameSite &site) {
  const Address address = site.inside();
  if (find(target, address))
    return false;
  lldb::SBProcess process = target.GetProcess();
  Mapping mapping{process.GetUniqueID(), process.GetStopID(),
                  MemoryCode::analyse(memory, site, roomAround(target, address))};
  if (!mapping.code.range().contains(address))
    return false;
  lldb::SBAddress hosted = inHost(target, address);
  mapping.host = hosted.GetModule();
  if (isMissingDll(target, mapping.host) &&
      !crossMissingDll(target, mapping.host, site, mapping.code))
    return false;
  if (llvm::StringRef(process.GetPluginName()) == "minidump")
    nameAfterModule(target, mapping.host, site.pc, mapping.code);
  if (lldb::SBSymbol symbol = hosted.GetSymbol(); symbol.IsValid() && !symbol.IsSynthetic())
    mapping.code.plans.functions.back().name = llvm::StringRef(symbol.GetName()).str();
  // Without the module LLDB goes on as it would without Clew, which is all that can be done.
  if (llvm::errorToBool(map(target, mapping)))
    return false;
  mappings.push_back(std::move(mapping));
  return true;
}

AddressRange MemoryModules::roomAround(const lldb::SBTarget &target, Address address) const {
  AddressRange room{0, ~Address{0}};
  for (const Mapping &mapping : mappings) {
    const AddressRange taken = mapping.code.range();
    if (mapping.module.target != target)
      continue;
    if (taken.start > address)
      room.end = std::min(room.end, taken.start);
    else
      room.start = std::max(room.start, taken.end);
  }
  return room;
}

llvm::Error MemoryModules::map(const lldb::SBTarget &target, Mapping &mapping) {
  auto header = headerFor(target);
  if (!header)
    return header.takeError();
  const llvm::Triple triple{llvm::StringRef(lldb::SBTarget(target).GetTriple())};
  auto bytes = writeMemoryCompanion(mapping.code, *header, lldbPrefersEmulation(triple));
  if (!bytes)
    return bytes.takeError();
  return mapping.module.map(target, *bytes, mapping.code.range().start, scratch);
}

void MemoryModules::removeStale(const lldb::SBTarget &target) {
  if (mappings.size() > maxMappings)
    return removeAll(target);
  exceptions.removeStale(target);
  const std::optional<LldbProcess> memory = memoryOf(target);
  lldb::SBProcess process = lldb::SBTarget(target).GetProcess();
  removeIf(target, [&](const Mapping &mapping) {
    if (!memory || mapping.process != process.GetUniqueID())
      return true;
    // LLDB may have learnt of a library since, as it does soon after connecting.
    if (const lldb::SBModule host = inHost(target, mapping.code.range().start).GetModule();
        host.IsValid() && host != mapping.host)
      return true;
    return mapping.code.isForOneStop() ? mapping.stop != process.GetStopID()
                                       : !mapping.code.isCurrent(*memory);
  });
}

void MemoryModules::removeAll(const lldb::SBTarget &target) {
  exceptions.remove(target);
  removeIf(target, [](const Mapping &) { return true; });
}

void MemoryModules::removeIf(const lldb::SBTarget &target,
                             llvm::function_ref<bool(const Mapping &)> isUnwanted) {
  mappings.remove_if([&](Mapping &mapping) {
    if (mapping.module.target.IsValid() &&
        (mapping.module.target != target || !isUnwanted(mapping)))
      return false;
    mapping.module.unmap();
    return true;
  });
}

const MemoryCode *MemoryModules::find(const lldb::SBTarget &target, Address address) const {
  for (const Mapping &mapping : mappings)
    if (mapping.code.range().contains(address) && mapping.module.target == target)
      return &mapping.code;
  return nullptr;
}

} // namespace clew
