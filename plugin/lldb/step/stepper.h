// Makes every step-in of one debugger go through thunks, and runs `clew step`.
#pragma once

#include "plugin/lldb/command_hooks.h"
#include "plugin/lldb/step/thread_step.h"
#include "plugin/lldb/versions.h"

namespace clew {

class Stepper {
public:
  Stepper(Session &session, const lldb::SBDebugger &debugger)
      : session(session), debugger(debugger), code(session), avoidedThunks(debugger) {}

  /// For people at the prompt. `watchesStops` tells that prepareThreads is called as well.
  void addHooks(CommandHooks &hooks, bool watchesStops);
  /// For clients of the SB API, which give no sign before they step: at each stop.
  void prepareThreads(lldb::SBTarget target);
  /// Whether the process may only seem stopped: LLDB says so before it calls a breakpoint back.
  bool isBetweenHops(const lldb::SBTarget &target);
  /// Runs the selected thread to its next call's real callee. Returns what to print.
  llvm::Expected<std::string> stepToCallee(lldb::SBTarget target);

  /// Calls `use` with the target locked.
  template <class Use> auto withCode(const lldb::SBTarget &target, Use use) {
    const Lock lock(*this, target);
    return use(code);
  }

private:
  class Lock {
  public:
    Lock(Stepper &stepper, const lldb::SBTarget &target)
        : targetMutex(target), targetLock(targetMutex), ownLock(stepper.mutex) {}

  private:
    TargetMutex targetMutex;
    std::scoped_lock<TargetMutex> targetLock;
    std::scoped_lock<std::recursive_mutex> ownLock;
  };
  /// A process's unique ID, and a thread's.
  using Key = std::pair<std::uint32_t, lldb::tid_t>;

  static Key keyOf(lldb::SBThread thread);
  static bool onBreakpoint(void *baton, lldb::SBProcess &process, lldb::SBThread &thread,
                           lldb::SBBreakpointLocation &location);
  std::shared_ptr<ThreadStep> begin(const lldb::SBThread &thread, StepRules rules);
  bool beforeStepIn(llvm::ArrayRef<llvm::StringRef> arguments);
  void dropFinishedSteps(const lldb::SBTarget &target);
  llvm::Expected<std::string> runAlone(lldb::SBThread thread);

  Session &session;
  lldb::SBDebugger debugger;
  std::recursive_mutex mutex;
  LoadedCode code;
  AvoidedFunctions avoidedThunks;
  /// The unique ID of a process, and the ID of its stop.
  std::pair<std::uint32_t, std::uint32_t> preparedStop;
  std::map<Key, std::shared_ptr<ThreadStep>> steps;
};

} // namespace clew
