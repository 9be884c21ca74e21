// Companions for Windows modules.
//
// A symbol file would displace the module's PDB. So LLDB is given a copy of the module itself, with
// a `.debug_frame` section and symbols added, and goes on reading the PDB as it did.
#pragma once

#include "unwinders/module/module.h"

namespace clew {

/// The result is for a debugger to read, and cannot be run.
llvm::Expected<Bytes> writePeCompanion(const Module &files, const PlanTable &plans);

} // namespace clew
