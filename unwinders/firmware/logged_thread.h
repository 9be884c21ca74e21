// Works out which state the registers in a log describe. A fault handler prints the pc that was
// stacked, but its "sp" may be the exception frame's address, the handler's own, or left out.
#pragma once

#include "disasm/log/dump.h"
#include "disasm/log/logged_registers.h"
#include "unwinders/cache/companion_cache.h"

namespace clew {

/// Adds the thread to `dump`, and a warning for what had to be assumed. Fails if there is no pc.
llvm::Error addLoggedThread(Dump &dump, const NamedValues &values, CompanionCache &cache);

} // namespace clew
