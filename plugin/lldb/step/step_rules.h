// What LLDB's own step-in would do at a callee, for when Clew has to do it instead.
#pragma once

#include <lldb/API/SBAddress.h>
#include <lldb/API/SBDebugger.h>
#include <lldb/API/SBThread.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

namespace clew {

/// The options of one `thread step-in`. LLDB itself reports those that are wrong.
struct StepRules {
  static StepRules parse(llvm::ArrayRef<llvm::StringRef> arguments);

  /// By these options and the debugger's settings.
  bool stopsIn(const lldb::SBThread &thread, lldb::SBAddress callee) const;
  /// Whether the user has asked for more than a plain step gives.
  bool isExplicit() const { return !calleeName.empty() || avoidsNoDebug == false; }
  /// A plain step goes into the C library only as far as LLDB's own would.
  bool leavesToLldb(lldb::SBAddress callee) const;
  bool endsBehindThunk(const lldb::SBThread &thread, const lldb::SBAddress &callee) const {
    return stopsIn(thread, callee) && !leavesToLldb(callee);
  }

  /// Whether the step is known to have begun, as opposed to one that a client might ask for.
  bool isCertain = false;
  std::optional<bool> avoidsNoDebug;
  std::optional<std::string> avoidedNames;
  std::string calleeName;
  /// Zero for the current line only.
  std::uint32_t endLine = 0;
  /// Zero for the selected thread.
  std::uint32_t threadIndex = 0;
};

/// Keeps a step-in from ending in some functions, by adding to `step-avoid-regexp` for a while.
class AvoidedFunctions {
public:
  explicit AvoidedFunctions(const lldb::SBDebugger &debugger) : debugger(debugger) {}

  void add(const lldb::SBAddress &function);
  /// Puts the user's value back, unless the user has set another since.
  void clear();

private:
  lldb::SBDebugger debugger;
  std::string usersValue;
  /// Empty while nothing is added.
  std::string ownValue;
};

/// What LLDB is in the middle of doing with a thread.
struct PendingPlans {
  bool any = false;
  /// The index of the latest plan, if that is a step-in with at most Clew's hops above it.
  std::optional<unsigned> stepIn;
};

PendingPlans pendingPlans(const lldb::SBThread &thread);
/// Discards the plans above that step-in, or those and the step-in itself.
void uncoverStepIn(const lldb::SBThread &thread);
void discardStepIn(const lldb::SBThread &thread);

} // namespace clew
