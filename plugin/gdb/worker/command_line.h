// What the GDB of a session was started with. Each takes the session's folder.
#pragma once

#include "plugin/gdb/worker/script.h"

namespace clew::gdb {

/// Whether that GDB speaks MI, and so gives frames without running any hook.
bool servesFrontEnd(llvm::StringRef folder);

/// GDB opens a core from its command line after the init files, and with no hook. But it then runs
/// the auto-load script of each symbol file, so this gives it an empty file that has one.
llvm::Error awaitCore(const std::string &folder, Script &script);

} // namespace clew::gdb
