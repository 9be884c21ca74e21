#include "plugin/lldb/triggers.h"

#include "plugin/lldb/versions.h"

#include <lldb/API/SBEvent.h>
#include <lldb/API/SBFile.h>
#include <lldb/API/SBProcess.h>
#include <lldb/API/SBThread.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include <limits>

namespace clew {
namespace {

using Arguments = llvm::ArrayRef<llvm::StringRef>;

/// What an EventWatcher is asked to do.
constexpr std::uint32_t quit = 1;
constexpr std::uint32_t missedStop = 2;

constexpr std::array symbolCommands = {
    "disassemble",         "process continue",           "target modules lookup",
    "target modules list", "target modules dump symtab", "target modules show-unwind",
    "thread list"};
constexpr std::array frameCommands = {
    "frame info",       "frame variable",        "process status",
    "register read",    "thread step-in",        "thread step-over",
    "thread step-inst", "thread step-inst-over", "thread until"};
constexpr std::array callerCommands = {"frame select", "thread step-out", "thread return",
                                       "thread select"};
/// These may look at any frame of any thread.
constexpr std::array wholeProcessCommands = {"scripting run", "process save-core"};

bool isCount(llvm::StringRef word) { return word.starts_with("-c") || word.starts_with("--c"); }

StackReach reachOfBacktrace(Arguments arguments) {
  const auto *count = std::ranges::find_if(arguments, isCount);
  if (count == arguments.end())
    return {std::numeric_limits<std::uint32_t>::max(), !arguments.empty()};
  std::uint32_t frames = 0;
  if (count + 1 == arguments.end() || count[1].getAsInteger(0, frames))
    frames = manyFrames;
  return {std::max(frames, manyFrames), arguments.size() > 2};
}

} // namespace

void synchronizeBeforeCommands(Session &session, CommandHooks &hooks, lldb::SBDebugger debugger) {
  const auto before = [&](llvm::ArrayRef<const char *> commands, StackReach reach,
                          Need need = Need::Now) {
    for (const char *command : commands)
      hooks.add(command, [&session, debugger, reach, need](Arguments) mutable {
        session.synchronize(debugger.GetSelectedTarget(), reach, need);
        return false;
      });
  };
  for (const char *command : startCommands)
    hooks.add(command, [&session, debugger](Arguments) mutable {
      session.reloadRebuiltModules(debugger.GetSelectedTarget());
      return false;
    });
  before(startCommands, {}, Need::ForRun);
  before({"breakpoint set"}, {}, Need::ForNames);
  before(symbolCommands, {});
  hooks.add("breakpoint set", [&session, debugger](Arguments) mutable {
    session.removeMemoryModules(debugger.GetSelectedTarget());
    return false;
  });
  before(frameCommands, {nearFrames});
  before(callerCommands, {manyFrames});
  before(wholeProcessCommands, {manyFrames, /*allThreads=*/true});
  hooks.add("thread backtrace", [&session, debugger](Arguments arguments) mutable {
    session.synchronize(debugger.GetSelectedTarget(), reachOfBacktrace(arguments));
    return false;
  });
}

void EventWatcher::watchStops(CommandHooks &hooks) {
  // Not by the process's events: each listener that takes one sets the process's state again,
  // however late, and the client then misses stops. Any command of LLDB's would do as the carrier:
  // it is never run with this word.
  static constexpr llvm::StringRef marker = "clew-synchronize";
  hooks.add("version", [this](Arguments arguments) {
    if (arguments != Arguments(marker))
      return false;
    // Whoever has the lock may be waiting for this very stop. The watcher then does the work.
    const lldb::SBTarget target = debugger.GetSelectedTarget();
    TargetMutex mutex(target);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    std::unique_lock lock(mutex, std::defer_lock);
    while (!lock.try_lock() && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (lock) {
      session.synchronize(target, {manyFrames, /*allThreads=*/true});
      stepper.prepareThreads(target);
    } else {
      requests.BroadcastEventByType(missedStop);
    }
    return true;
  });
  runUnhooked(debugger, "target stop-hook add --one-liner 'version " + marker.str() + "'");
}

bool EventWatcher::isSafeInThisProgram() {
  const std::string program = llvm::sys::fs::getMainExecutable("", nullptr);
  return llvm::sys::path::filename(program).rtrim("-.0123456789") != "lldb";
}

EventWatcher::EventWatcher(Session &session, Stepper &stepper, const lldb::SBDebugger &debugger)
    : session(session), stepper(stepper), debugger(debugger) {
  requests.AddListener(listener, quit | missedStop);
  if (TargetMutex::exists())
    thread = std::thread(&EventWatcher::run, this);
}

EventWatcher::~EventWatcher() {
  requests.BroadcastEventByType(quit);
  if (thread.joinable())
    thread.join();
}

void EventWatcher::run() {
  // New targets are found by polling: a class of events can have one listener, and that is the
  // client's. Clients mostly make one target, right after loading the plugin.
  constexpr auto firstTargetPoll = std::chrono::milliseconds(5);
  constexpr std::uint32_t laterPollSeconds = 1;
  for (lldb::SBEvent event;;) {
    watchNewTargets();
    if (watched.empty())
      std::this_thread::sleep_for(firstTargetPoll);
    if (!(watched.empty() ? listener.GetNextEvent(event)
                          : listener.WaitForEvent(laterPollSeconds, event)))
      continue;
    if (!event.BroadcasterMatchesRef(requests))
      update(lldb::SBTarget::GetTargetFromEvent(event));
    else if (event.GetType() == missedStop)
      update(debugger.GetSelectedTarget());
    else
      return;
  }
}

void EventWatcher::watchNewTargets() {
  std::erase_if(watched, [](const lldb::SBTarget &target) { return !target.IsValid(); });
  for (std::uint32_t i = 0; i < debugger.GetNumTargets(); ++i) {
    lldb::SBTarget target = debugger.GetTargetAtIndex(i);
    if (llvm::is_contained(watched, target))
      continue;
    watched.push_back(target);
    target.GetBroadcaster().AddListener(listener, lldb::SBTarget::eBroadcastBitModulesLoaded);
    update(target);
  }
}

void EventWatcher::update(const lldb::SBTarget &target) {
  // Held throughout, so that a client's request to step waits until the step is prepared.
  TargetMutex mutex(target);
  const std::scoped_lock lock(mutex);
  // News comes late. If such a stop is real after all, the stop hook sees to it.
  if (stepper.isBetweenHops(target))
    return;
  session.synchronize(target, {manyFrames, /*allThreads=*/true});
  stepper.prepareThreads(target);
}

} // namespace clew
