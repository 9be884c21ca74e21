// Writes the companion that GDB needs: one that `add-symbol-file` lays over a module.
//
// GDB takes CFI from any file. For names, instruction sets and "is this a PLT?" it asks the one
// section that it has at an address, which is the one that starts first. So the companion takes
// over a section, where it has to, with a placeholder that starts slightly earlier.
#pragma once

#include "unwinders/output/module_files.h"

namespace clew {

llvm::Expected<Bytes> writeGdbCompanion(const ModuleFiles &files, const PlanTable &plans);

/// A companion with nothing but CFI, for code that is in no file. `host` is any module that has a
/// companion. It tells the CPU, and holds the one section that GDB needs, at `hostBias`.
Bytes writeGdbPlans(const ModuleFiles &host, Address hostBias, const PlanTable &plans);
/// The same before it has any CFI.
ElfFile emptyGdbCompanion(const ModuleFiles &host, Address hostBias);

} // namespace clew
