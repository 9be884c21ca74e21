// The moments at which a session is brought up to date. The SB API has no callback for a stop or
// a new module, so Clew acts just before LLDB needs the plans.
#pragma once

#include "plugin/lldb/command_hooks.h"
#include "plugin/lldb/step/stepper.h"

#include <lldb/API/SBBroadcaster.h>
#include <lldb/API/SBListener.h>

#include <thread>

namespace clew {

/// For people at the prompt: before each command that uses symbols or frames.
void synchronizeBeforeCommands(Session &session, CommandHooks &hooks, lldb::SBDebugger debugger);

/// For lldb-dap and other clients of the SB API, which run no commands: on a thread of its own,
/// when a target appears or loads modules.
class EventWatcher {
public:
  /// LLDB's own driver uses targets without their lock, so no other thread may change them.
  static bool isSafeInThisProgram();

  EventWatcher(Session &session, Stepper &stepper, const lldb::SBDebugger &debugger);
  EventWatcher(const EventWatcher &) = delete;
  EventWatcher &operator=(const EventWatcher &) = delete;
  ~EventWatcher();

  /// Adds a stop hook, which LLDB runs before it hands over a stop. At the prompt it would show.
  void watchStops(CommandHooks &hooks);

private:
  void run();
  void watchNewTargets();
  void update(const lldb::SBTarget &target);

  Session &session;
  Stepper &stepper;
  lldb::SBDebugger debugger;
  lldb::SBListener listener{"clew"};
  lldb::SBBroadcaster requests{"clew"};
  std::vector<lldb::SBTarget> watched;
  std::thread thread;
};

} // namespace clew
