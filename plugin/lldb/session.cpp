#include "plugin/lldb/session.h"

#include "disasm/support/text.h"
#include "plugin/lldb/command_hooks.h"
#include "plugin/lldb/memory/missing_dlls.h"
#include "plugin/lldb/misread_frames.h"
#include "plugin/lldb/progress_bar.h"
#include "plugin/lldb/selection_keeper.h"
#include "plugin/lldb/stack_end.h"
#include "plugin/lldb/symbol_files.h"
#include "plugin/lldb/versions.h"
#include "unwinders/writers/subprograms.h"

#include <lldb/API/SBProcess.h>
#include <lldb/API/SBStringList.h>
#include <lldb/API/SBThread.h>
#include <lldb/API/SBValue.h>

namespace clew {
namespace {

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
  activeModules.reset();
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
    processFiles.synchronize(target, [&] {
      activeModules.reset();
      memoryModules.removeAll(target);
    });
  } else {
    memoryModules.removeAll(target);
  }
  synchronizeModules(target, need);
  if (!enabled || reach.frames == 0)
    return;

  lldb::SBProcess process = lldb::SBTarget(target).GetProcess();
  if (!reach.allThreads)
    attachAlongStack(target, process.GetSelectedThread(), reach.frames);
  else
    for (std::uint32_t i = 0; i < process.GetNumThreads(); ++i)
      attachAlongStack(target, process.GetThreadAtIndex(i), reach.frames);
}

void Session::synchronizeModules(lldb::SBTarget target, Need need) {
  // A module that is loaded comes last, so this tells of any change without a look at each.
  const std::uint32_t process = target.GetProcess().GetUniqueID();
  const std::uint32_t count = target.GetNumModules();
  const bool isLive = hasLiveProcess(target);
  const bool isSame = activeModules && isLive && process == lastProcess &&
                      count == lastModules.size() && count != 0 &&
                      target.GetModuleAtIndex(count - 1) == lastModules.back();
  const std::vector<lldb::SBModule> now = isSame ? *activeModules : modulesOf(target);
  if (!isSame) {
    if (std::exchange(lastProcess, process) != process || now != lastModules)
      plainFrames.clear();
    lastModules = now;
    plainStack.reset();
  }
  activeModules.reset();
  if (enabled && isLive)
    activeModules.emplace();
  for (const lldb::SBModule &module : now) {
    TrackedModule &tracked = track(module);
    if (!tracked.failure.empty())
      continue;
    const auto hasLapsed = [&](const Patch &patch) {
      return patch.stop && patch.stop != target.GetProcess().GetStopID();
    };
    const bool isDue = enabled && !tracked.companion && tracked.isWorthAttachingEarly(target) &&
                       tracked.isCandidate();
    if (activeModules && (isDue || tracked.companion || !tracked.patches.empty()))
      activeModules->push_back(module);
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
}

bool Session::attach(const lldb::SBTarget &target, TrackedModule &tracked) {
  activeModules.reset();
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
  auto outcome = tracked.attach(
      target, scratch, background.take(pathOf(tracked.module.GetFileSpec()), tracked.debugFile()));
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
  activeModules.reset();
  memoryModules.removeAll(target);
  auto outcome = tracked.detach(target);
  if (!outcome)
    return settle(tracked, std::move(outcome));
  TrackedModule &bare = track(outcome->module);
  bare.isForeign = true;
  settle(bare, makeError("the process has another build of it, so its code is read from memory"));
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
