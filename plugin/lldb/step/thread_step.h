// Steers one thread's step through thunks, by breakpoints that never stop it.
//
// The SB API cannot add a thread plan, so LLDB's own step runs, and Clew takes over at each call
// that enters a thunk. It goes from the last instruction of one thunk to that of the next, reading
// the destination from the stopped thread each time. At the jump into the real callee it hands
// back, and LLDB sees an ordinary call. docs/thunks.md tells when it cannot.
#pragma once

#include "plugin/lldb/step/loaded_code.h"
#include "plugin/lldb/step/step_rules.h"

#include <lldb/API/SBBreakpoint.h>
#include <lldb/API/SBProcess.h>

#include <set>

namespace clew {

class ThreadStep {
public:
  /// `callback` is for every breakpoint, and must call onBreakpoint.
  ThreadStep(LoadedCode &code, const lldb::SBThread &thread, StepRules rules,
             lldb::SBBreakpointHitCallback callback, void *baton);
  ThreadStep(const ThreadStep &) = delete;
  ThreadStep &operator=(const ThreadStep &) = delete;
  ~ThreadStep();

  /// Gets ready for LLDB's step-in from where the thread is.
  void prepareLine();
  /// The thunk in which that step would end before any breakpoint could steer it.
  std::optional<lldb::SBAddress> prematureStop();
  /// Whether it would fail as early, in a thunk that LLDB knows nothing of and cannot step out of.
  bool failsInThunk();
  /// Gets ready to reach the next call's callee by simply continuing, with no step of LLDB's.
  /// False if the code cannot be read.
  bool prepareCall();
  /// Resumes the process, in the way that was last decided on.
  lldb::SBError start();

  /// Returns whether the thread must stop. It may resume the process itself.
  bool onBreakpoint();
  /// Whether the thread has hit one of these breakpoints.
  bool isAtTrap();
  /// Whether a step-in that a stop cut short would go on with `continue`.
  bool isPending() const { return !traps.empty() && pendingPlans(thread).stepIn.has_value(); }

private:
  /// From a call to its real callee.
  struct Journey {
    /// The instruction to stop at next.
    Place exit;
    /// Whether LLDB's step is intact beneath, and has seen nothing of the thunks.
    bool handsBack = false;
    bool entersResolver = false;
    /// A stop with a lower stack pointer is of a call that the resolver itself made.
    Address stackFloor = 0;
    unsigned hops = 0;
    /// Zero for a tail call.
    Address returnAddress = 0;
    /// Whether LLDB's step is gone, so that Clew must finish it.
    bool isOrphaned = false;
  };

  void trap(Address address);
  void watch(const Place &place);
  void watchCallsFrom(const Place &start);
  bool steer(const PendingPlans &plans);
  bool isOnlyReasonToStop();
  void passOver(Address callee, Address returnAddress);
  static Journey journeyFrom(const Place &call);
  bool onCall(const Place &call);
  bool onExit(const Journey &journey);
  void standAside(const Place &transfer, CodeAddress next);
  bool enter(CodeAddress address, Journey journey);
  void travel(const Journey &journey);
  void land(CodeAddress callee);
  /// The thunk that the instruction at the pc enters. Invalid if it enters none.
  lldb::SBAddress thunkEnteredAtOnce();
  bool isFunctionStart(Address address);
  std::uint32_t lineAt(Address address);
  Address endOfPrologue(Address callee);
  bool hasPrologue(Address callee) { return endOfPrologue(callee) != callee; }

  LoadedCode &code;
  lldb::SBThread thread;
  lldb::SBTarget target;
  const StepRules rules;
  const lldb::SBBreakpointHitCallback callback;
  void *const baton;

  /// Whether no step of LLDB's is under way.
  bool isAlone = false;
  Address frame = 0;
  std::map<Address, lldb::SBBreakpoint> traps;
  std::map<Address, Place> calls;
  /// The callees of conditional calls that were passed.
  std::set<Address> arrivals;
  std::optional<Journey> current;
  /// The end of the callee's prologue, and the instruction from which a step-in gets there.
  std::optional<Address> landing;
  std::optional<Address> approach;
  /// Where to take up an orphaned step again, after a callee that it does not stop in.
  std::optional<Address> resumption;
  /// Such a callee, if the step ends when it returns.
  std::optional<Address> passedCallee;
  /// What is to be done on leaving a breakpoint's callback, instead of simply going on.
  std::optional<Address> runTo;
  bool stepsIn = false;
  bool stepsOut = false;
};

} // namespace clew
