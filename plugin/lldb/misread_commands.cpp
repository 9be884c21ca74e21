#include "plugin/lldb/misread_commands.h"

#include "plugin/lldb/misread_frames.h"

#include <lldb/API/SBProcess.h>
#include <llvm/Support/FormatVariadic.h>

namespace clew {
namespace {

using Words = llvm::ArrayRef<llvm::StringRef>;

/// Returns whether it has printed the backtraces itself.
bool cutBacktracesShort(Session &session, lldb::SBDebugger debugger, Words words) {
  lldb::SBProcess process = debugger.GetSelectedTarget().GetProcess();
  std::uint32_t count = UINT32_MAX;
  if (words.size() >= 2 && (words[0] == "-c" || words[0] == "--count") &&
      !words[1].getAsInteger(0, count))
    words = words.drop_front(2);
  const bool isForAll = words == Words("all");
  std::vector<std::pair<lldb::SBThread, std::optional<std::uint32_t>>> threads;
  for (std::uint32_t i = 0; i < (isForAll ? process.GetNumThreads() : 1); ++i) {
    const lldb::SBThread thread =
        isForAll ? process.GetThreadAtIndex(i) : process.GetSelectedThread();
    const std::optional<std::uint32_t> last = session.misreadFrame(thread);
    threads.emplace_back(thread, last && *last + 1 < count ? last : std::nullopt);
  }
  if (llvm::none_of(threads, [](const auto &each) { return each.second.has_value(); }))
    return false;
  // With any other option, LLDB's own command runs after the warning.
  const bool prints = isForAll || words.empty();
  for (const auto &[thread, last] : threads) {
    if (prints)
      show(debugger,
           runUnhooked(debugger,
                       llvm::formatv("thread backtrace --count {0} {1}",
                                     last ? *last + 1 : std::min<std::uint32_t>(count, INT32_MAX),
                                     thread.GetIndexID())));
    if (last)
      warnOfMisreading(debugger, *last);
  }
  return prints;
}

/// The frame that `frame select` is to go to. `up` and `down` give it `-r` and a number.
std::int64_t frameChosenBy(Words words, std::int64_t selected) {
  llvm::StringRef text = words.empty() ? "" : words.back();
  std::ignore = text.consume_front("--relative=") || text.consume_front("-r");
  std::int64_t number = 0;
  if (text.getAsInteger(0, number))
    return 0;
  return words.front().starts_with('-') ? selected + number : number;
}

/// Returns whether it has refused the command.
bool refuseMisreadFrame(Session &session, lldb::SBDebugger debugger, bool goesToCaller,
                        Words words) {
  lldb::SBThread thread = debugger.GetSelectedTarget().GetProcess().GetSelectedThread();
  const std::optional<std::uint32_t> last = session.misreadFrame(thread);
  const std::int64_t selected = thread.GetSelectedFrame().GetFrameID();
  if (!last || (goesToCaller ? selected + 1 : frameChosenBy(words, selected)) <= *last)
    return false;
  warnOfMisreading(debugger, *last);
  return true;
}

} // namespace

void stopCommandsAtMisreadFrames(Session &session, CommandHooks &hooks,
                                 const lldb::SBDebugger &debugger) {
  hooks.add("thread backtrace", std::bind_front(cutBacktracesShort, std::ref(session), debugger));
  for (const std::string command : {"frame select", "thread step-out", "thread return"})
    hooks.add(command, std::bind_front(refuseMisreadFrame, std::ref(session), debugger,
                                       /*goesToCaller=*/command != "frame select"));
}

} // namespace clew
