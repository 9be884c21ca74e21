// A worker that stays, and tells GDB whether a native stack needs any work, so that `bt` starts no
// process. It keeps the modules open. It changes nothing: all work is left to a fresh worker.
//
// A script cannot read from a pipe. So GDB writes the stack to one FIFO, and the number N of its
// question to another. It waits until the resident opens a third, `wait-N`. It then writes to
// `fine-N/null`, which fails unless the resident has made that a link to /dev.
#pragma once

#include "plugin/gdb/worker/report.h"

#include <llvm/Support/Error.h>

namespace clew::gdb {

/// For a worker that has brought GDB up to date.
llvm::Error leaveForResident(const std::string &folder, const Report &report);

/// Returns only if it fails.
llvm::Error serveAsResident(const std::string &folder);

} // namespace clew::gdb
