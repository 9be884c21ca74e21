// Writes the companion that GDB needs: one that `add-symbol-file` lays over a module.
//
// GDB takes CFI from any file. For names, instruction sets and "is this a PLT?" it asks the one
// section that it has at an address, which is the one that starts first. So the companion takes
// over a section, where it has to, with a placeholder that starts slightly earlier.
#pragma once

#include "unwinders/output/module_files.h"

namespace clew {

/// `step` goes through `stubs`, which are sorted and disjoint.
llvm::Expected<Bytes> writeGdbCompanion(const ModuleFiles &files, const PlanTable &plans,
                                        llvm::ArrayRef<AddressRange> stubs);

} // namespace clew
