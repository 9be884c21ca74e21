// A worker that stays, and tells GDB whether a native stack needs any work, so that `bt` starts no
// process. It keeps the modules open. It changes nothing: all work is left to a fresh worker.
//
// A script cannot read from a pipe. So GDB writes the stack to one FIFO, wakes the resident through
// another, waits on a third until that is opened, and then sources the answer.
#pragma once

#include "plugin/gdb/worker/report.h"

#include <llvm/Support/Error.h>

namespace clew::gdb {

/// For a worker that has brought GDB up to date.
llvm::Error leaveForResident(const std::string &folder, const Report &report);

/// Returns only if it fails.
llvm::Error serveAsResident(const std::string &folder);

} // namespace clew::gdb
