// What the loader says of the modules that came with the program. Those are never unloaded, so
// what is learnt of them needs no checking later. Nothing here is safe in a signal handler.
#pragma once

#include "config.h"
#include <link.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

typedef bool ClewModuleVisitor(const struct dl_phdr_info *module);

/// Calls `visit` for the program, then for each module that lasts as long as this library does.
/// Sets `list` to the head of the loader's list of all modules, or to null. False if out of memory.
CLEW_ONCE bool clewVisitPermanentModules(ClewModuleVisitor *visit, const struct link_map **list);

#pragma GCC visibility pop
