#pragma once

#include <string>

namespace clew::cli {

/// Asks each LLDB and GDB on the PATH for its version, and says whether Clew works in it.
std::string describeDebuggersOnPath();

} // namespace clew::cli
