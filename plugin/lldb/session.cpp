#include "plugin/lldb/session.h"

#include "plugin/lldb/command_hooks.h"

#include <lldb/API/SBMutex.h>
#include <lldb/API/SBProcess.h>
#include <lldb/API/SBThread.h>

namespace clew {
namespace {

bool isCandidate(const TrackedModule &tracked) {
  return !tracked.companion && tracked.failure.empty() && tracked.module.IsFileBacked();
}

} // namespace

lldb::SBAddress ruleAddress(lldb::SBThread thread, const lldb::SBFrame &frame) {
  // Frames inlined into the innermost share its pc, which is no return address.
  const Address pc = frame.GetPC();
  const bool isCaller = pc != thread.GetFrameAtIndex(0).GetPC();
  return thread.GetProcess().GetTarget().ResolveLoadAddress(isCaller ? pc - 1 : pc);
}

/// LLDB may already hold the target's lock when it calls the plugin, so that one comes first.
class Session::Lock {
public:
  Lock(Session &session, const lldb::SBTarget &target)
      : targetMutex(target.GetAPIMutex()), targetLock(targetMutex), sessionLock(session.mutex) {}

private:
  lldb::SBMutex targetMutex;
  std::scoped_lock<lldb::SBMutex> targetLock;
  std::scoped_lock<std::recursive_mutex> sessionLock;
};

Session::Session(const lldb::SBDebugger &debugger)
    : debugger(debugger), cache(CompanionCache::defaultDirectory()) {}

void Session::synchronize(const lldb::SBTarget &target, StackReach reach) {
  if (!target.IsValid() || isRunning(target))
    return;
  const Lock lock(*this, target);
  if (isRunning(target))
    return;

  for (const lldb::SBModule &module : modulesOf(target)) {
    TrackedModule &tracked = track(module);
    if (!tracked.failure.empty())
      continue;
    if (!enabled && tracked.companion)
      settle(tracked, tracked.detach(target));
    else if (enabled && (tracked.hasLostCompanion() ||
                         (isCandidate(tracked) && tracked.isWorthAttachingEarly(target))))
      settle(tracked, tracked.attach(target, cache));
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
  // Attaching makes LLDB unwind anew, but the frames up to that one were right already.
  for (std::uint32_t i = 0; i < frames; ++i) {
    const lldb::SBFrame frame = thread.GetFrameAtIndex(i);
    if (!frame.IsValid())
      return;
    lldb::SBAddress address = ruleAddress(thread, frame);
    if (!address.GetModule().IsValid())
      continue;
    TrackedModule &tracked = track(address.GetModule());
    if (!isCandidate(tracked) || tracked.hasCompilerCfiAt(address.GetFileAddress()))
      continue;
    const std::uint32_t selected = thread.GetSelectedFrame().GetFrameID();
    settle(tracked, tracked.attach(target, cache));
    thread.SetSelectedFrame(selected);
  }
}

void Session::reloadRebuiltModules(const lldb::SBTarget &target) {
  if (!target.IsValid())
    return;
  const Lock lock(*this, target);
  forgetUnusedModules();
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
  const std::string name = llvm::StringRef(module.GetFileSpec().GetFilename()).str();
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
  std::vector<lldb::SBModule> used;
  for (std::uint32_t i = 0; i < debugger.GetNumTargets(); ++i)
    llvm::append_range(used, modulesOf(debugger.GetTargetAtIndex(i)));
  std::erase_if(modules, [&](const auto &entry) {
    const TrackedModule &tracked = entry.second;
    const bool mayReturn = (tracked.companion || !tracked.failure.empty()) && !tracked.isRebuilt();
    return !mayReturn && !llvm::is_contained(used, tracked.module);
  });
}

} // namespace clew
