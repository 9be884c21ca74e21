// Whether the loader has opened or closed a library, found without its lock or a system call.
#pragma once

#include "config.h"
#include <link.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/// Call it for each module from `dl_iterate_phdr`, whose lock keeps the loader still.
CLEW_ONCE void clewWatchLoader(const struct dl_phdr_info *module);

/// Changes with each `dlopen` or `dlclose` that maps or unmaps a library, and perhaps at other
/// times. A new library changes it before any of its code runs. Zero if that cannot be known.
uintptr_t clewLoaderState(void);

#pragma GCC visibility pop
