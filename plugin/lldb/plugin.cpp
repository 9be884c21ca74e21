// What the loader calls: puts the parts of the plugin together, once for each debugger.

#include "disasm/support/text.h"
#include "plugin/lldb/commands.h"
#include "plugin/lldb/dap_calls.h"
#include "plugin/lldb/misread_commands.h"
#include "plugin/lldb/misread_frames.h"
#include "plugin/lldb/remote_connect.h"
#include "plugin/lldb/triggers.h"
#include "plugin/lldb/versions.h"

#include <lldb/API/SBProcess.h>
#include <lldb/API/SBThread.h>

namespace clew {
namespace {

class Plugin {
public:
  explicit Plugin(const lldb::SBDebugger &debugger)
      : session(debugger), stepper(session, debugger), remote(debugger), hooks(debugger) {}

  bool start(lldb::SBDebugger debugger) {
    if (!addCommands(session, stepper, debugger))
      return false;
    synchronizeBeforeCommands(session, hooks, debugger);
    if (!followsEveryPlan())
      stopCommandsAtMisreadFrames(session, hooks, debugger);
    stepper.addHooks(hooks, EventWatcher::isSafeInThisProgram());
    hooks.add("process connect", [this](auto arguments) { return remote.connect(arguments); });
    hooks.add("target create", [this](auto arguments) {
      session.anticipate(arguments);
      return remote.openCore(arguments,
                             [this](const auto &target) { session.synchronize(target); });
    });
    session.synchronize(debugger.GetSelectedTarget(), {},
                        EventWatcher::isSafeInThisProgram() ? Need::Now : Need::Later);
    if (EventWatcher::isSafeInThisProgram())
      watcher.emplace(session, stepper, debugger).watchStops(hooks);
    return true;
  }

  bool connect(lldb::SBTarget &target, const char *url, lldb::SBError &error) {
    target.GetDebugger().SetSelectedTarget(target);
    if (!remote.connect({"--plugin", "gdb-remote", url}))
      return false;
    if (!target.GetProcess().IsValid())
      error.SetErrorString("cannot connect to the stub");
    return true;
  }

  bool loadCore(lldb::SBTarget &target, const char *path, lldb::SBError &error) {
    if (!RemoteConnector::mustServe(path))
      return false;
    target.GetDebugger().SetSelectedTarget(target);
    session.synchronize(target);
    if (llvm::Error failure = remote.serve(path))
      error.SetErrorString(printable(llvm::toString(std::move(failure))).c_str());
    return true;
  }

  /// A client asks for each frame in turn, so a stack is checked once.
  bool hidesFrame(lldb::SBThread &thread, std::uint32_t index) {
    if (index == 0)
      return false;
    lldb::SBProcess process = thread.GetProcess();
    const std::tuple stack(process.GetUniqueID(), process.GetStopID(), thread.GetIndexID());
    if (std::exchange(checkedStack, stack) != stack) {
      lastRightFrame = session.misreadFrame(thread);
      if (lastRightFrame)
        warnOfMisreading(process.GetTarget().GetDebugger(), *lastRightFrame);
    }
    return lastRightFrame && index > *lastRightFrame;
  }

private:
  std::tuple<std::uint32_t, std::uint32_t, std::uint32_t> checkedStack;
  std::optional<std::uint32_t> lastRightFrame;
  Session session;
  Stepper stepper;
  RemoteConnector remote;
  CommandHooks hooks;
  std::optional<EventWatcher> watcher;
};

struct Plugins {
  std::mutex mutex;
  std::map<lldb::user_id_t, std::unique_ptr<Plugin>> byDebugger;
};

/// Never destroyed: by the time of static destructors, LLDB may be gone.
Plugins &plugins() {
  static Plugins &all = *new Plugins;
  return all;
}

void unload(lldb::user_id_t debugger, void * /*baton*/) {
  const std::scoped_lock lock(plugins().mutex);
  plugins().byDebugger.erase(debugger);
}

Plugin *pluginOf(const lldb::SBTarget &target) {
  const std::scoped_lock lock(plugins().mutex);
  const auto found = plugins().byDebugger.find(target.GetDebugger().GetID());
  return found == plugins().byDebugger.end() ? nullptr : found->second.get();
}

template <auto method>
bool forward(lldb::SBTarget &target, const char *text, lldb::SBError &error) {
  Plugin *plugin = pluginOf(target);
  return plugin && (plugin->*method)(target, text, error);
}

bool hidesFrame(lldb::SBThread &thread, std::uint32_t index) {
  Plugin *plugin = pluginOf(thread.GetProcess().GetTarget());
  return plugin && plugin->hidesFrame(thread, index);
}

bool load(lldb::SBDebugger debugger) {
  const std::scoped_lock lock(plugins().mutex);
  interceptDapCalls({forward<&Plugin::connect>, forward<&Plugin::loadCore>,
                     followsEveryPlan() ? nullptr : hidesFrame});
  std::unique_ptr<Plugin> &plugin = plugins().byDebugger[debugger.GetID()];
  if (plugin)
    return true;
  plugin = std::make_unique<Plugin>(debugger);
  debugger.AddDestroyCallback(unload, nullptr);
  return plugin->start(debugger);
}

} // namespace
} // namespace clew

namespace lldb {

// The loader looks this up by its mangled name.
// NOLINTNEXTLINE(readability-identifier-naming,performance-unnecessary-value-param,misc-use-internal-linkage)
[[gnu::visibility("default")]] bool PluginInitialize(SBDebugger debugger) {
  return clew::load(debugger);
}

} // namespace lldb
