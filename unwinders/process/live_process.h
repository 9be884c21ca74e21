// A process that runs on this machine. It is stopped only while its registers and stacks are
// copied. Threads are seized and never sent a signal, so the kernel lets them go on even if Clew is
// killed.
#pragma once

#include "unwinders/process/process.h"

namespace clew {

/// The error does not name the process.
llvm::Expected<std::unique_ptr<Process>> openLiveProcess(std::uint64_t pid,
                                                         const SearchPaths &paths);

} // namespace clew
