// The vDSO comes with the kernel, so nobody can give it a table, yet a profiler's signal often
// lands in it. Its own CFI is read instead: only the few forms that compilers use for plain
// functions.
#pragma once

#include "steps.h"

#pragma GCC visibility push(hidden)

/// `index` is its `.eh_frame_hdr`, which is trusted. Leaves the rule unknown if there is none.
void clewFindVdsoRule(const uint8_t *index, uintptr_t address, struct ClewFullRule *full);

#pragma GCC visibility pop
