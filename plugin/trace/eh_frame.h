// Reads the CFI of a module that has no table, such as the C library or the vDSO: the forms that
// compilers write, and no byte on trust. Define CLEW_TRACE_NO_EH_FRAME to leave it out.
#pragma once

#include "steps.h"

#pragma GCC visibility push(hidden)

/// `index` is the address of its `.eh_frame_hdr`. Leaves the rule unknown if there is none.
void clewFindCompilerRule(uintptr_t index, uintptr_t address, struct ClewFullRule *full);

#pragma GCC visibility pop
