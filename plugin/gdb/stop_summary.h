// What the helper and the worker must agree on: how to read what GDB prints at a stop, and the
// files in a session's private folder. The helper does not link LLVM, so neither does this.
#pragma once

#include "disasm/isa/code_address.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <string>
#include <string_view>
#include <sys/stat.h>

namespace clew::gdb {

/// The commands that the worker or the helper has for GDB.
inline constexpr const char *scriptFile = "script";
/// StopSummary::layout as it was when the worker last found nothing to do.
inline constexpr const char *layoutFile = "layout";
/// A sorted array of disjoint AddressRange. A frame in one of them needs no more work.
inline constexpr const char *settledFile = "settled";

/// An array of CheckedFrame.
inline constexpr const char *checkedFile = "checked";

/// It is there if GDB serves an MI front end.
inline constexpr const char *frontEndFile = "front-end";

/// See worker/resident.h.
inline constexpr const char *stackFifo = "stack";
inline constexpr const char *askFifo = "ask";
inline std::string waitFifo(Address question) { return "wait-" + std::to_string(question); }

/// The worker's exit code when it has put its work off, or has said itself why it failed.
inline constexpr int noScript = 1;

/// Makes an empty file, which takes no room, even on a full disk.
inline bool isFirstToMake(const std::string &mark) {
  return mknod(mark.c_str(), S_IFREG | S_IRUSR, 0) == 0 || errno != EEXIST;
}

/// The end of an error's text. The name of a file before it differs from one time to the next.
inline std::string causeIn(const std::string &error) { return error.substr(error.rfind(':') + 1); }

/// Writes to the terminal, unless this session has had a warning for the same `cause`.
inline void warnOnce(const std::string &folder, std::string_view cause,
                     const std::string &message) {
  if (isFirstToMake(folder + "/warned-" + std::to_string(std::hash<std::string_view>()(cause))))
    std::fprintf(stderr, "warning: clew: %s\n", message.c_str());
}

/// What the commands print between the parts of a report.
inline constexpr std::string_view partSeparator = "\n//clew//\n";

/// Takes the text up to the next separator off `rest`.
inline std::string_view takeUntil(std::string_view &rest, std::string_view separator) {
  const std::size_t end = rest.find(separator);
  const std::string_view part = rest.substr(0, end);
  rest.remove_prefix(end == std::string_view::npos ? rest.size() : end + separator.size());
  return part;
}

/// For a frame anywhere in `code`, GDB has a rule that is not known to be wrong, and `caller` may
/// be the next frame's pc. That is zero for the last frame of a report.
struct CheckedFrame {
  static constexpr Address anyCaller = ~Address{0};

  AddressRange code;
  Address caller = 0;
};

struct StopSummary {
  /// The process and its sections. It stays the same while no module changes.
  std::string layout;
  /// The program counters of the selected thread's innermost frames.
  std::vector<Address> frames;
  /// Whether GDB met an error in unwinding them.
  bool hasFailed = false;

  /// Takes the output of `_clew_glance` off `rest`.
  static StopSummary take(std::string_view &rest) {
    StopSummary stopSummary;
    stopSummary.layout.reserve(rest.size());
    for (std::string_view lines = takeUntil(rest, partSeparator); !lines.empty();)
      if (const std::string_view line = takeUntil(lines, "\n");
          !line.starts_with("\tUsing the running image of "))
        stopSummary.layout.append(line).push_back('\n');
    const std::string_view stack = takeUntil(rest, partSeparator);
    stopSummary.frames = readFrames(stack);
    stopSummary.hasFailed = stack.starts_with("frames") && stopSummary.frames.empty();
    return stopSummary;
  }

  /// Reads the output of `_clew_frames`.
  static std::vector<Address> readFrames(std::string_view lines) {
    std::vector<Address> frames;
    while (!lines.empty()) {
      const std::string_view line = takeUntil(lines, "\n");
      if (Address pc = 0; line.starts_with("0x") &&
                          std::from_chars(line.begin() + 2, line.end(), pc, 16).ptr == line.end())
        frames.push_back(pc);
    }
    return frames;
  }

  Address callerOf(std::size_t frame) const {
    return frame + 1 < frames.size() ? frames[frame + 1] : 0;
  }

  bool isChecked(std::size_t frame, std::span<const CheckedFrame> checked) const {
    return std::ranges::any_of(checked, [&](const CheckedFrame &each) {
      return (each.caller == callerOf(frame) || each.caller == CheckedFrame::anyCaller) &&
             each.code.contains(placeOf(frame));
    });
  }

  /// An address in the code of a frame. A return address may be just past the end of it.
  Address placeOf(std::size_t frame) const {
    return FrameAddress{frames[frame], frame != 0 && frames[frame] != 0}.inside();
  }
};

} // namespace clew::gdb
