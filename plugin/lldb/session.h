// Keeps the companions of one debugger's modules in step with its targets.
#pragma once

#include "plugin/lldb/tracked_module.h"

#include <lldb/API/SBDebugger.h>
#include <lldb/API/SBFrame.h>

#include <atomic>
#include <mutex>

namespace clew {

/// How much of the stacks LLDB is about to unwind.
struct StackReach {
  std::uint32_t frames = 0;
  bool allThreads = false;
};

/// The address whose rule unwinds a frame: in a caller, one within the call.
lldb::SBAddress ruleAddress(lldb::SBThread thread, const lldb::SBFrame &frame);

class Session {
public:
  explicit Session(const lldb::SBDebugger &debugger);

  /// Attaches the companions that are due, or detaches all if Clew is off. Does nothing while the
  /// process runs.
  void synchronize(const lldb::SBTarget &target, StackReach reach = {});
  /// Before a run: LLDB would notice a rebuilt program too late for its breakpoints.
  void reloadRebuiltModules(const lldb::SBTarget &target);

  bool isEnabled() const { return enabled; }
  void setEnabled(bool value) { enabled = value; }

  TrackedModule recordOf(const lldb::SBTarget &target, const lldb::SBModule &module);

private:
  class Lock;

  TrackedModule &track(const lldb::SBModule &module);
  void attachAlongStack(const lldb::SBTarget &target, lldb::SBThread thread, std::uint32_t frames);
  /// Records the outcome of attaching or detaching, and warns of a failure.
  void settle(TrackedModule &tracked, llvm::Expected<TrackedModule> outcome);
  void forgetUnusedModules();

  lldb::SBDebugger debugger;
  std::atomic<bool> enabled = true;
  std::recursive_mutex mutex;
  CompanionCache cache;
  /// By file name.
  std::multimap<std::string, TrackedModule> modules;
};

} // namespace clew
