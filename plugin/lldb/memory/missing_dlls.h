// Frames in a Windows module whose file is missing. LLDB trusts the frame pointer there, and drops
// a frame in which it is not usable.
#pragma once

#include "unwinders/analysis/memory/memory_code.h"

#include <lldb/API/SBModule.h>
#include <lldb/API/SBTarget.h>

namespace clew {

/// Under some stubs LLDB learns of no DLL, so on Windows this holds for an invalid module too.
bool isMissingDll(lldb::SBTarget target, const lldb::SBModule &module);

/// Names `code` after `host`, and gives it the frame pointer's rule if it has none and that can be
/// checked. Returns false if LLDB would do the very same.
bool crossMissingDll(const lldb::SBTarget &target, const lldb::SBModule &host,
                     const FrameSite &site, MemoryCode &code);

/// As in `libc.so.6+0x20830`, since the module of such code hides its host's name.
void nameAfterModule(lldb::SBTarget target, lldb::SBModule host, Address pc, MemoryCode &code);

} // namespace clew
