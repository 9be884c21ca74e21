#include "plugin/gdb/helper/hooks.h"

#include "plugin/gdb/stop_summary.h"

#include <array>

namespace clew::gdb {
namespace {

constexpr std::string_view catchUp = "_clew_catch_up";
constexpr std::string_view lookIfBehind = "_clew_look_if_behind";
constexpr std::string_view lookAtThread = "_clew_look_at_thread";
constexpr std::string_view doubt = "_clew_doubt";
constexpr std::string_view lookAnew = "_clew_look_anew 16";
constexpr std::string_view lookFarAnew = "_clew_look_anew 256";
constexpr std::string_view lookFar = "_clew_look 256";
constexpr std::string_view lookOnce = "_clew_look_once";
constexpr std::string_view leave = "_clew_leave";

struct Hook {
  std::string_view name;
  std::string_view line;
};

constexpr auto hooks = std::to_array<Hook>({
    {"hook-stop", "_clew_stop"},
    {"hook-step", "_clew_step"},
    {"hook-next", "_clew_next"},
    {"hook-nexti", catchUp},
    {"hook-until", catchUp},
    {"hook-advance", catchUp},
    {"hook-return", catchUp},
    // A core that is named on the command line is opened with no stop and no hook.
    {"hook-backtrace", "_clew_backtrace"},
    {"info hook-stack", lookFar},
    {"hook-up", lookAtThread},
    {"hook-up-silently", lookAtThread},
    {"hook-frame", lookAtThread},
    {"hook-faas", lookFar},
    {"info hook-frame", lookFar},
    {"hook-finish", lookFar},
    // These show values or names, after a stop that has left its work for later.
    {"hook-print", lookIfBehind},
    {"hook-watch", lookIfBehind},
    {"hook-python", lookIfBehind},
    {"info hook-locals", lookIfBehind},
    {"info hook-args", lookIfBehind},
    {"info hook-symbol", "_clew_look_for_names"},
    {"info hook-functions", "_clew_look_for_names"},
    // A program is opened with no hook too, and these may be given one of Clew's names before it
    // runs.
    {"hook-break", lookOnce},
    {"hook-tbreak", lookOnce},
    {"hook-hbreak", lookOnce},
    {"hook-disassemble", lookOnce},
    // Giving firmware its plans clears the displays, so that comes first.
    {"hook-display", "_clew_display"},
    {"hook-start", "_clew_start"},
    // These change the modules with no stop.
    {"hookpost-core-file", lookFarAnew},
    {"target hookpost-core", lookFarAnew},
    {"hookpost-symbol-file", doubt},
    {"hookpost-add-symbol-file", doubt},
    {"hookpost-remove-symbol-file", doubt},
    {"hookpost-nosharedlibrary", doubt},
    {"hookpost-file", "_clew_open"},
    {"hookpost-sharedlibrary", lookAnew},
    {"hook-run", leave},
    {"hook-starti", leave},
    {"hook-attach", leave},
    {"hook-core-file", leave},
    {"target hook-core", leave},
    {"target hook-remote", leave},
    {"target hook-extended-remote", leave},
    // The user may define one of these hooks later.
    {"hookpost-define", "_clew_hook"},
});

std::string_view bodyOf(std::string_view name, std::string_view userCommands) {
  // The newline stays, since the next command may follow at once.
  takeUntil(userCommands, "User command \"" + std::string(name) + "\":");
  return takeUntil(userCommands, "\nUser command \"");
}

} // namespace

std::string defineHooks(std::string_view userCommands) {
  // With `server`, GDB does not ask before it redefines a command.
  std::string script;
  // Once it is hooked, each `define` would start this again.
  const bool isHooked = !bodyOf("hookpost-define", userCommands).empty();
  for (const auto &[name, line] : hooks)
    if (const std::string_view body = bodyOf(name, userCommands);
        body.find(line) == std::string_view::npos) {
      if (isHooked || name == "hookpost-define")
        script += "_clew_set $_clew_is_defining 1\n";
      for (const std::string_view part : std::initializer_list<std::string_view>{
               "server define ", name, "\n", line, body, "\nend\n"})
        script += part;
    }
  return script + "_clew_set $_clew_is_defining 0\n";
}

} // namespace clew::gdb
