// What the loader calls: puts the parts of the plugin together, once for each debugger.

#include "plugin/lldb/commands.h"
#include "plugin/lldb/remote_connect.h"
#include "plugin/lldb/triggers.h"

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
    stepper.addHooks(hooks, EventWatcher::isSafeInThisProgram());
    hooks.add("process connect", [this](auto arguments) { return remote.connect(arguments); });
    hooks.add("target create", [this](auto arguments) {
      return remote.openCore(arguments,
                             [this](const auto &target) { session.synchronize(target); });
    });
    session.synchronize(debugger.GetSelectedTarget());
    if (EventWatcher::isSafeInThisProgram())
      watcher.emplace(session, stepper, debugger).watchStops(hooks);
    return true;
  }

private:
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

bool load(lldb::SBDebugger debugger) {
  const std::scoped_lock lock(plugins().mutex);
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
