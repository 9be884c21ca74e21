#include "plugin/lldb/session.h"

#include "disasm/support/text.h"
#include "plugin/lldb/command_hooks.h"
#include "plugin/lldb/memory/missing_dlls.h"
#include "plugin/lldb/misread_frames.h"
#include "plugin/lldb/patches.h"
#include "plugin/lldb/progress_bar.h"
#include "plugin/lldb/stack_end.h"
#include "plugin/lldb/symbol_files.h"
#include "plugin/lldb/versions.h"
#include "unwinders/walker/evaluator.h"
#include "unwinders/writers/subprograms.h"

#include <lldb/API/SBProcess.h>
#include <lldb/API/SBStringList.h>
#include <lldb/API/SBThread.h>
#include <lldb/API/SBValue.h>

namespace clew {
namespace {

constexpr Address endOfStack = ~Address{0};

bool isCandidate(const TrackedModule &tracked) {
  return !tracked.companion && tracked.failure.empty() && tracked.hasFile();
}

/// Changing a module makes LLDB unwind anew, and forget which frame was selected.
class SelectionKeeper {
public:
  explicit SelectionKeeper(const lldb::SBThread &thread)
      : thread(thread), index(this->thread.GetSelectedFrame().GetFrameID()) {}
  SelectionKeeper(const SelectionKeeper &) = delete;
  SelectionKeeper &operator=(const SelectionKeeper &) = delete;
  ~SelectionKeeper() {
    if (thread.IsValid() && thread.GetSelectedFrame().GetFrameID() != index)
      thread.SetSelectedFrame(index);
  }

private:
  lldb::SBThread thread;
  std::uint32_t index;
};

lldb::SBThread selectedThread(lldb::SBTarget target) {
  return target.GetProcess().GetSelectedThread();
}

/// Unless the stub says which bits of a return address are its signature, LLDB cannot follow the
/// compiler's CFI through a function that signs it.
void maskSignatures(lldb::SBTarget target) {
  const std::optional<LldbProcess> memory = memoryOf(target);
  if (!memory || memory->architecture.signingState == noRegister ||
      selectedThread(target).GetFrameAtIndex(0).FindRegister("code_mask").IsValid())
    return;
  target.GetProcess().SetAddressMask(
      lldb::eAddressMaskTypeCode,
      memory->architecture.signatureBitsFor(selectedThread(target).GetFrameAtIndex(0).GetSP()));
}

/// At a stop in a function with DWARF, LLDB shows no instructions, even if it has no line to show.
/// Where LLDB would emulate, a companion gives all functions DWARF.
void keepDisassembly(lldb::SBTarget target) {
  constexpr const char *setting = "stop-disassembly-display";
  const char *debugger = target.GetDebugger().GetInstanceName();
  lldb::SBStringList value = lldb::SBDebugger::GetInternalVariableValue(setting, debugger);
  if (lldbPrefersEmulation(llvm::Triple(llvm::StringRef(target.GetTriple()))) &&
      llvm::StringRef(value.GetStringAtIndex(0)) == "no-debuginfo")
    lldb::SBDebugger::SetInternalVariable(setting, "no-source", debugger);
}

} // namespace

/// LLDB may already hold the target's lock when it calls the plugin, so that one comes first.
class Session::Lock {
public:
  Lock(Session &session, const lldb::SBTarget &target)
      : targetMutex(target), targetLock(targetMutex), sessionLock(session.mutex) {}

private:
  TargetMutex targetMutex;
  std::scoped_lock<TargetMutex> targetLock;
  std::scoped_lock<std::recursive_mutex> sessionLock;
};

Session::Session(const lldb::SBDebugger &debugger) : debugger(debugger) {}

void Session::setEnabled(bool value) {
  const Lock lock(*this, debugger.GetSelectedTarget());
  enabled = isAskedFor = value;
  for (auto &[key, tracked] : modules)
    tracked.failure.clear();
}

void Session::anticipate(llvm::ArrayRef<llvm::StringRef> paths) {
  const std::scoped_lock lock(mutex);
  for (const llvm::StringRef path : paths)
    if (enabled && SectionSizes::of(path, "").isWorthAnalysingInBackground(/*isProgram=*/true))
      background.start(pathOf(lldb::SBFileSpec(path.str().c_str(), /*resolve=*/true)), "");
}

void Session::synchronize(const lldb::SBTarget &target, StackReach reach, Need need) {
  if (!target.IsValid() || isRunning(target))
    return;
  const Lock lock(*this, target);
  if (isRunning(target))
    return;

  const SelectionKeeper keeper(selectedThread(target));
  if (enabled) {
    maskSignatures(target);
    memoryModules.removeStale(target);
    processFiles.synchronize(target, [&] { memoryModules.removeAll(target); });
  } else {
    memoryModules.removeAll(target);
  }
  const std::vector<lldb::SBModule> now = modulesOf(target);
  if (const std::uint32_t process = lldb::SBTarget(target).GetProcess().GetUniqueID();
      std::exchange(lastProcess, process) != process || now != lastModules)
    plainFrames.clear();
  lastModules = now;
  for (const lldb::SBModule &module : now) {
    TrackedModule &tracked = track(module);
    if (!tracked.failure.empty())
      continue;
    const auto hasLapsed = [&](const Patch &patch) {
      return patch.stop && patch.stop != lldb::SBTarget(target).GetProcess().GetStopID();
    };
    const bool isDue = enabled && !tracked.companion && tracked.isWorthAttachingEarly(target) &&
                       isCandidate(tracked);
    if (!enabled && tracked.companion)
      settle(tracked, tracked.detach(target));
    else if (isDue && tracked.canWait(target, need))
      background.start(pathOf(module.GetFileSpec()), tracked.debugFile());
    else if (enabled && (std::erase_if(tracked.patches, hasLapsed) != 0 ||
                         tracked.hasLostCompanion() || isDue))
      attach(target, tracked);
    else
      checkAgainstProcess(target, tracked);
  }
  if (!enabled || reach.frames == 0)
    return;

  lldb::SBProcess process = lldb::SBTarget(target).GetProcess();
  if (!reach.allThreads)
    attachAlongStack(target, process.GetSelectedThread(), reach.frames);
  else
    for (std::uint32_t i = 0; i < process.GetNumThreads(); ++i)
      attachAlongStack(target, process.GetThreadAtIndex(i), reach.frames);
}

void Session::attachAlongStack(const lldb::SBTarget &target, lldb::SBThread thread,
                               std::uint32_t frames) {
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
      if (const lldb::SBFrame last = thread.GetFrameAtIndex(i - 1);
          isPlain(last) && isOutermost(target, last))
        plainFrames.insert(end);
      if (memoryModules.coverHiddenCaller(thread.GetFrameAtIndex(i - 1)))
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
    }
  }
}

bool Session::isOutermost(const lldb::SBTarget &target, const lldb::SBFrame &frame) {
  const FrameAddress address = addressOf(frame);
  const ModuleAddress place = locate(target, address);
  const auto found = place.module ? llvm::expectedToOptional(place.module->ruleAt(
                                        {place.inFile(), address.isReturnAddress}))
                                  : std::nullopt;
  return found && found->rule.unknown == Reason::Outermost;
}

bool Session::isPlain(const lldb::SBFrame &frame) {
  const lldb::SBModule module = frame.GetModule();
  if (!module.IsValid() || nameOf(module) == memoryModuleName)
    return false;
  TrackedModule &tracked = track(module);
  const Address address = frame.GetPCAddress().GetFileAddress();
  return !tracked.companion &&
         tracked.hasCompilerCfiAt(FrameAddress{address, frame.GetFrameID() != 0}.inside());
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
    return isCandidate(tracked) ? tracked.hasCompilerCfiAt(address.GetFileAddress())
                                : !tracked.isOnlyInMemory();
  };
  // Telling a return address from an exact pc takes a look at memory, so that comes second.
  if (isLeftToLldb(address.GetModule()) && address.GetModule() == frame.GetModule())
    return false;
  address = target.ResolveLoadAddress(addressOf(frame).inside());
  const lldb::SBModule module = address.GetModule();
  if (isLeftToLldb(module))
    return false;
  if (!module.IsValid() || !isCandidate(track(module))) {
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

bool Session::attach(const lldb::SBTarget &target, TrackedModule &tracked) {
  if (!isAskedFor && !tracked.companion && tracked.wouldLoseThreadLocals(target)) {
    if (!std::exchange(tracked.isPostponed, true))
      printWarning(debugger, nameOf(tracked.module) +
                                 " gets its plans at the next run; 'clew on' adds them now, but "
                                 "hides its thread-local variables until then");
    return false;
  }
  plainFrames.clear();
  // A reload puts the target's modules back in their order, and must not find these among them.
  memoryModules.removeAll(target);
  const ProgressWatch watch = showProgress(debugger, nameOf(tracked.module));
  if (tracked.isRebuilt() && !tracked.companion &&
      processFiles.replaceRebuilt(target, tracked.module))
    return true;
  auto outcome = tracked.attach(target, scratch);
  // LLDB has the old file mapped, and would die of reading what is no longer there.
  if (!outcome && tracked.isOverwritten())
    llvm::consumeError(
        reloadModule(target, tracked.module, pathOf(tracked.module.GetFileSpec()), "").takeError());
  const lldb::SBModule attached = outcome ? outcome->module : lldb::SBModule();
  settle(tracked, std::move(outcome));
  if (attached.IsValid()) {
    keepDisassembly(target);
    checkAgainstProcess(target, track(attached));
  }
  return true;
}

void Session::checkAgainstProcess(const lldb::SBTarget &target, TrackedModule &tracked) {
  if (!tracked.differsFromProcess(target))
    return;
  memoryModules.removeAll(target);
  auto outcome = tracked.detach(target);
  if (!outcome)
    return settle(tracked, std::move(outcome));
  TrackedModule &bare = track(outcome->module);
  bare.isForeign = true;
  settle(bare, makeError("the process has another build of it, so its code is read from memory"));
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

void Session::removeMemoryModules(const lldb::SBTarget &target) {
  if (!target.IsValid() || isRunning(target))
    return;
  const Lock lock(*this, target);
  const SelectionKeeper keeper(selectedThread(target));
  memoryModules.removeAll(target);
}

std::optional<std::string> Session::explainMemory(lldb::SBTarget target, Address address,
                                                  const lldb::SBFrame &frame) {
  const Lock lock(*this, target);
  if (const MemoryCode *code = memoryModules.find(target, address)) {
    const Row *row = code->plans.rowAt(address);
    const Rule *rule = row && frame.IsValid() ? &code->plans.rules[row->rule] : nullptr;
    return code->explain(address) +
           (rule && rule->givesCaller() ? whyStackEnds(frame, *rule, code->basis) : "");
  }
  const lldb::SBModule module = target.ResolveLoadAddress(address).GetModule();
  const std::optional<LldbProcess> memory = memoryOf(target);
  if (!memory || (module.IsValid() && module.IsFileBacked() && !track(module).isOnlyInMemory()))
    return std::nullopt;
  const FrameSite site = frame.IsValid() ? siteOf(frame, *memory) : FrameSite{{address}};
  MemoryCode code = MemoryCode::analyse(*memory, site);
  if (isMissingDll(target, module))
    crossMissingDll(target, module, site, code);
  if (!frame.IsValid() && code.image->regions.empty())
    return std::nullopt;
  return code.explain(address);
}

std::optional<std::uint32_t> Session::misreadFrame(lldb::SBThread thread) {
  const lldb::SBTarget target = thread.GetProcess().GetTarget();
  if (!enabled || !target.IsValid() || isRunning(target))
    return std::nullopt;
  const Lock lock(*this, target);
  return firstMisreadFrame(thread, manyFrames, [&](FrameAddress frame) {
    // A file that is left alone may not be the one that runs.
    const lldb::SBModule module =
        lldb::SBTarget(target).ResolveLoadAddress(frame.inside()).GetModule();
    return module.IsValid() && nameOf(module) != memoryModuleName && track(module).failure.empty()
               ? locate(target, frame)
               : ModuleAddress{frame.pc};
  });
}

void Session::reloadRebuiltModules(const lldb::SBTarget &target) {
  if (!target.IsValid())
    return;
  const Lock lock(*this, target);
  lastModules.clear();
  forgetUnusedModules();
  memoryModules.removeAll(target);
  processFiles.undo(target);
  for (auto &[name, tracked] : modules)
    if (std::exchange(tracked.isForeign, false))
      tracked.failure.clear();
  if (hasLiveProcess(target))
    return;
  for (const lldb::SBModule &module : modulesOf(target))
    if (TrackedModule &tracked = track(module); tracked.companion && tracked.isRebuilt())
      settle(tracked, tracked.detach(target));
}

TrackedModule Session::recordOf(const lldb::SBTarget &target, const lldb::SBModule &module) {
  const Lock lock(*this, target);
  return track(module);
}

TrackedModule &Session::track(const lldb::SBModule &module) {
  const char *name = module.GetFileSpec().GetFilename();
  for (auto &[key, tracked] : llvm::make_range(modules.equal_range(name)))
    if (tracked.module == module)
      return tracked;
  return modules.emplace(name, module)->second;
}

void Session::settle(TrackedModule &tracked, llvm::Expected<TrackedModule> outcome) {
  if (outcome) {
    track(outcome->module) = *outcome;
    return;
  }
  tracked.failure = llvm::toString(outcome.takeError());
  printWarning(debugger, "leaving " + nameOf(tracked.module) + " as it is: " + tracked.failure);
}

/// Lets LLDB free them. One with a companion is remembered, since LLDB may bring it back.
void Session::forgetUnusedModules() {
  std::set<const TrackedModule *> used;
  for (std::uint32_t i = 0; i < debugger.GetNumTargets(); ++i)
    for (const lldb::SBModule &module : modulesOf(debugger.GetTargetAtIndex(i)))
      used.insert(&track(module));
  std::erase_if(modules, [&](const auto &entry) {
    const TrackedModule &tracked = entry.second;
    const bool mayReturn = (tracked.companion || !tracked.failure.empty()) && !tracked.isRebuilt();
    return !mayReturn && !used.contains(&tracked);
  });
}

} // namespace clew
