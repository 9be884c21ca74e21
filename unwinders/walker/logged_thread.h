// Works out which state the registers in a log describe. A fault handler prints the pc that was
// stacked, but its "sp" may be the exception frame's address, the handler's own, or left out.
#pragma once

#include "unwinders/process/log/dump.h"
#include "unwinders/process/log/logged_registers.h"

namespace clew {

/// Adds the thread to `dump`, and a warning for what had to be assumed. Fails if there is no pc.
llvm::Error addLoggedThread(Dump &dump, const NamedValues &values, StoppedThread facts = {.id = 1});

} // namespace clew
