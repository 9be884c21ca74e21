// The tables that `clew recover --format table` wrote for modules that have none of their own.
#pragma once

#include "config.h"
#include "table.h"

#pragma GCC visibility push(hidden)

struct ClewSideTable {
  struct ClewTable table;
  const struct ClewSideTable *next;
};

/// Reads the files and folders of $CLEW_TABLE_PATH, and skips what is not a sound table.
const struct ClewSideTable *clewLoadSideTables(void);

#pragma GCC visibility pop
