// The part of a Session that goes along a stack, and gives each frame the plans that it needs.
#include "plugin/lldb/patches.h"
#include "plugin/lldb/selection_keeper.h"
#include "plugin/lldb/session.h"
#include "unwinders/walker/evaluator.h"

#include <lldb/API/SBProcess.h>

namespace clew {
namespace {

constexpr Address endOfStack = ~Address{0};

} // namespace

void Session::attachAlongStack(const lldb::SBTarget &target, lldb::SBThread thread,
                               std::uint32_t frames) {
  const lldb::SBFrame first = thread.GetFrameAtIndex(0);
  const CheckedStack stack{thread.GetProcess().GetStopID(/*include_expression_stops=*/true),
                           thread.GetIndexID(), frames, first.GetPC(), first.GetSP()};
  if (activeModules && activeModules->empty() && plainStack == stack)
    return;
  bool isAllPlain = true;
  const SelectionKeeper keeper(thread);
  // A runaway recursion has many frames, but few addresses.
  std::set<std::pair<Address, Address>> seen;
  Address below = 0;
  for (std::uint32_t i = 0, concrete = 0; concrete < frames;) {
    const lldb::SBFrame frame = thread.GetFrameAtIndex(i);
    if (!frame.IsValid()) {
      if (i == 0)
        return;
      // The threads of a program end alike.
      const std::pair end(below, endOfStack);
      if (plainFrames.contains(end))
        return;
      const lldb::SBFrame last = thread.GetFrameAtIndex(i - 1);
      const bool isComplete = isUnderCfi(last) && isOutermost(target, last);
      if (isComplete && isPlain(last))
        plainFrames.insert(end);
      // That may have the stub read the process's whole map, at each stop.
      if (!isComplete && memoryModules.coverHiddenCaller(last))
        continue;
      if (supplyCaller(target, thread.GetFrameAtIndex(i - 1))) {
        seen.clear();
        i = concrete = 0;
        continue;
      }
      // That takes a new companion, which a mere step should not wait for.
      if (frames <= nearFrames || !followFramePointer(target, thread.GetFrameAtIndex(i - 1)))
        return;
      seen.clear();
      i = concrete = 0;
      continue;
    }
    const std::pair place(i == 0 ? 0 : below, frame.GetPC());
    // A step's caller stays the same while its callee's pc moves, and is checked once.
    const bool isNear = frames <= nearFrames;
    const std::pair key(isNear ? ~Address{i == 0} : place.first, place.second);
    below = frame.GetPC();
    ++i;
    concrete += !frame.IsInlined() && !frame.IsArtificial();
    if (plainFrames.contains(key) || !seen.insert(place).second)
      continue;
    // Attaching takes the modules for code with no file out, so the frames before need them again.
    if (checkFrame(target, frame) ||
        (!isNear && !addressOf(frame).isReturnAddress && supplyCaller(target, frame)) ||
        providePlan(target, frame)) {
      seen.clear();
      i = concrete = 0;
    } else if (isPlain(frame)) {
      plainFrames.insert(key);
    } else {
      isAllPlain = false;
    }
  }
  if (isAllPlain)
    plainStack = stack;
}

bool Session::isOutermost(const lldb::SBTarget &target, const lldb::SBFrame &frame) {
  const FrameAddress address = addressOf(frame);
  const ModuleAddress place = locate(target, address);
  const auto found = place.module ? llvm::expectedToOptional(place.module->ruleAt(
                                        {place.inFile(), address.isReturnAddress}))
                                  : std::nullopt;
  return found && found->rule.unknown == Reason::Outermost;
}

bool Session::isUnderCfi(const lldb::SBFrame &frame) {
  const lldb::SBModule module = frame.GetModule();
  const FrameAddress address{frame.GetPCAddress().GetFileAddress(), frame.GetFrameID() != 0};
  return module.IsValid() && nameOf(module) != memoryModuleName &&
         track(module).hasCompilerCfiAt(address.inside());
}

bool Session::isPlain(const lldb::SBFrame &frame) {
  return isUnderCfi(frame) && !track(frame.GetModule()).companion;
}

ModuleAddress Session::locate(lldb::SBTarget target, FrameAddress frame) {
  const lldb::SBAddress inside = target.ResolveLoadAddress(frame.inside());
  const lldb::SBModule module = lldb::SBAddress(inside).GetModule();
  if (!module.IsValid() || nameOf(module) == memoryModuleName)
    return {frame.pc};
  return {frame.pc, track(module).files(), frame.inside() - inside.GetFileAddress()};
}

bool Session::checkFrame(const lldb::SBTarget &target, const lldb::SBFrame &frame) {
  const std::optional<LldbProcess> memory = memoryOf(target);
  if (!memory || frame.IsArtificial())
    return false;
  const FrameAddress address = addressOf(frame);
  const ModuleAddress place = locate(target, address);
  if (!place.module)
    return false;
  const lldb::SBModule module =
      lldb::SBTarget(target).ResolveLoadAddress(address.inside()).GetModule();
  const Address inFile = address.inside() - place.bias;

  lldb::SBThread thread = frame.GetThread();
  lldb::SBFrame callee;
  for (std::uint32_t i = frame.GetFrameID(); i != 0 && (!callee || callee.IsArtificial()); --i)
    callee = thread.GetFrameAtIndex(i - 1);
  if (address.isReturnAddress && !callee.IsInlined() &&
      isFalseReturn(*memory, place, locate(target, {addressOf(callee).inside()})))
    return patch(target, module,
                 Patch{{inFile, place.module->modeAt(inFile)},
                       Rule::unknownBecause(Reason::FalseReturn),
                       thread.GetProcess().GetStopID(),
                       /*needsCompanion=*/false});

  TrackedModule &tracked = track(module);
  if (tracked.followsWrongTableAt(inFile)) {
    if (!place.module->isCheckedWhole())
      tracked.restate(inFile);
    return attach(target, tracked);
  }
  if (tracked.companion && patch(target, module, patchForDepth(frame, place)))
    return true;
  if (tracked.companion && !address.isReturnAddress &&
      patch(target, module, patchForPadding(frame, place)))
    return true;
  return !address.isReturnAddress && (patch(target, module, patchForSplitStart(frame, place)) ||
                                      patch(target, module, patchForInterrupted(frame, place)));
}

bool Session::supplyCaller(const lldb::SBTarget &target, const lldb::SBFrame &frame) {
  const std::optional<LldbProcess> memory = memoryOf(target);
  if (!memory)
    return false;
  const Architecture &abi = memory->architecture;
  const auto ruleOf = [&](FrameAddress address) -> std::optional<Rule> {
    const ModuleAddress place = locate(target, address);
    const auto found = place.module ? llvm::expectedToOptional(place.module->ruleAt(
                                          {place.inFile(), address.isReturnAddress}))
                                    : std::nullopt;
    return found && found->rule.givesCaller() ? std::optional(found->rule) : std::nullopt;
  };
  const FrameSite site = siteOf(frame, *memory);
  // A frame with no FDE has a companion, or is about to get one.
  if (const ModuleAddress place = locate(target, site);
      !place.module || (!place.module->fdeAt(site.inside() - place.bias) &&
                        !track(ruleAddress(frame).GetModule()).companion))
    return false;
  const std::optional<Rule> own = ruleOf(site);
  std::optional<Address> link =
      own ? Evaluator(*memory, site, *own).valueAt(own->returnAddress) : std::nullopt;
  // A patch may have given LLDB a CFA that this frame's registers do not.
  if (own && !link && own->returnAddress.kind == Location::Kind::AtCfa)
    link = memory->readPointer(frame.GetCFA() + own->returnAddress.offset);
  if (!link)
    return false;
  const FrameAddress caller{abi.codeAddress(memory->withoutSignature(*link)).address, true};
  if (const ModuleAddress place = locate(target, caller);
      !place.module ||
      (!place.module->fdeAt(caller.inside() - place.bias) &&
       !track(lldb::SBTarget(target).ResolveLoadAddress(caller.inside()).GetModule()).companion))
    return false;
  const std::optional<Rule> theirs = ruleOf(caller);
  if (!theirs)
    return false;
  if (const std::optional<Patch> fixed =
          patchForCaller(frame, *own, locate(target, caller), *theirs))
    return patch(target, lldb::SBTarget(target).ResolveLoadAddress(caller.inside()).GetModule(),
                 fixed);
  if (theirs->returnAddress.kind != Location::Kind::InRegister ||
      abi.calleeSaved.contains(theirs->returnAddress.base))
    return false;
  TrackedModule &tracked = track(ruleAddress(frame).GetModule());
  if (tracked.restate(ruleAddress(frame).GetFileAddress()) && attach(target, tracked))
    return true;
  return !frame.GetThread().GetFrameAtIndex(frame.GetFrameID() + 2).IsValid() &&
         patch(target, lldb::SBTarget(target).ResolveLoadAddress(caller.inside()).GetModule(),
               patchForScratchLink(frame, locate(target, caller), *theirs));
}

bool Session::providePlan(lldb::SBTarget target, const lldb::SBFrame &frame) {
  if (nameOf(frame.GetModule()) == memoryModuleName)
    memoryModules.checkToken(frame);
  if (patch(target, frame.GetModule(), patchForLeadIn(frame)))
    return true;
  lldb::SBAddress address =
      target.ResolveLoadAddress(FrameAddress{frame.GetPC(), frame.GetFrameID() != 0}.inside());
  const auto isLeftToLldb = [&](const lldb::SBModule &module) {
    if (!module.IsValid())
      return false;
    if (nameOf(module) == memoryModuleName)
      return true;
    TrackedModule &tracked = track(module);
    return tracked.isCandidate() ? tracked.hasCompilerCfiAt(address.GetFileAddress())
                                 : !tracked.isOnlyInMemory();
  };
  // Telling a return address from an exact pc takes a look at memory, so that comes second.
  if (isLeftToLldb(address.GetModule()) && address.GetModule() == frame.GetModule())
    return false;
  address = target.ResolveLoadAddress(addressOf(frame).inside());
  const lldb::SBModule module = address.GetModule();
  if (isLeftToLldb(module))
    return false;
  if (!module.IsValid() || !track(module).isCandidate()) {
    memoryModules.cover(frame);
    return false;
  }
  // The loader's first frame has no CFI, and LLDB rightly ends there by itself.
  const bool isLast = frame.GetFrameID() != 0 &&
                      !frame.GetThread().GetFrameAtIndex(frame.GetFrameID() + 1).IsValid();
  const Module *files = isLast ? track(module).files() : nullptr;
  return !(files && files->isCheckedWhole() && isOutermost(target, frame)) &&
         attach(target, track(module));
}

bool Session::followFramePointer(const lldb::SBTarget &target, const lldb::SBFrame &last) {
  const lldb::SBModule module = ruleAddress(last).GetModule();
  return module.IsValid() && nameOf(module) != memoryModuleName && track(module).companion &&
         (patch(target, module, patchForException(last, track(module))) ||
          patch(target, module, patchForFramePointer(last, track(module))));
}

bool Session::patch(const lldb::SBTarget &target, const lldb::SBModule &module,
                    const std::optional<Patch> &patch) {
  if (!patch)
    return false;
  TrackedModule &tracked = track(module);
  if ((patch->needsCompanion && !tracked.companion) || !tracked.failure.empty() ||
      llvm::any_of(tracked.patches, [&](const Patch &old) { return old.inFile == patch->inFile; }))
    return false;
  tracked.patches.push_back(*patch);
  return attach(target, tracked);
}

} // namespace clew
