// Writes `.ARM.exidx` and `.ARM.extab`, which are all that the C++ runtime reads on 32-bit ARM.
//
// Compilers give a function one entry, which holds only at its calls. Nothing ties an entry to a
// function, though, so here each rule gets its own, and a signal may fall anywhere.
#pragma once

#include "unwinders/module/module.h"
#include "unwinders/writers/trace/table_rows.h"

namespace clew {

struct ArmIndex {
  Bytes index;
  Bytes entries;
};

/// The entries are to be at `start`, and the index right after them.
ArmIndex writeArmIndex(const Module &files, llvm::ArrayRef<TableRow> rows,
                       const PlanTable &recovered, Address start);

} // namespace clew
