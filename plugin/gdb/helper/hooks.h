// Puts Clew's line into GDB's command hooks. A command has one hook, so the user's lines stay in
// it.
#pragma once

#include <string>
#include <string_view>

namespace clew::gdb {

/// The definitions for the hooks that lack Clew's line, given the output of `show user`.
std::string defineHooks(std::string_view userCommands);

} // namespace clew::gdb
