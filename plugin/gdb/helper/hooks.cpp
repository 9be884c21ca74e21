#include "plugin/gdb/helper/hooks.h"

#include "plugin/gdb/stop_summary.h"

#include <array>

namespace clew::gdb {
namespace {

constexpr std::string_view catchUp = "_clew_catch_up";
constexpr std::string_view lookNear = "_clew_look 16";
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
    {"hook-next", catchUp},
    {"hook-nexti", catchUp},
    {"hook-until", catchUp},
    {"hook-advance", catchUp},
    {"hook-return", catchUp},
    // A core that is named on the command line is opened with no stop and no hook.
    {"hook-backtrace", lookFar},
    {"info hook-stack", lookFar},
    {"hook-up", lookFar},
    {"hook-frame", lookFar},
    {"info hook-frame", lookFar},
    {"hook-finish", lookFar},
    // So is a program, and these may be given one of Clew's names before it runs.
    {"hook-break", lookOnce},
    {"hook-tbreak", lookOnce},
    {"hook-hbreak", lookOnce},
    {"hook-disassemble", lookOnce},
    // Giving firmware its plans clears the displays, so that comes first.
    {"hook-display", "_clew_display"},
    {"hook-start", "_clew_start"},
    // These change the modules with no stop.
    {"hookpost-core-file", lookFar},
    {"target hookpost-core", lookFar},
    {"hookpost-file", lookNear},
    {"hookpost-sharedlibrary", lookNear},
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
  takeUntil(userCommands, "User command \"" + std::string(name) + "\":\n");
  return takeUntil(userCommands, "\nUser command \"");
}

} // namespace

std::string defineHooks(std::string_view userCommands) {
  // With `server`, GDB does not ask before it redefines a command.
  std::string script;
  for (const auto &[name, line] : hooks)
    if (const std::string_view body = bodyOf(name, userCommands);
        body.find(line) == std::string_view::npos)
      for (const std::string_view part : std::initializer_list<std::string_view>{
               "server define ", name, "\n", line, "\n", body, "\nend\n"})
        script += part;
  return script;
}

} // namespace clew::gdb
