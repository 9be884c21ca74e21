// Companions for Windows modules.
//
// A symbol file would displace the module's PDB. So LLDB is given a copy of the module itself, with
// a `.debug_frame` section and symbols added, and goes on reading the PDB as it did.
#pragma once

#include "unwinders/output/module_files.h"

namespace clew {

/// An empty ELF file that LLDB takes to be for the same CPU as a PE file.
ElfFile headerForWindows(unsigned pointerSize);
/// The sections of a PE file as ELF would describe them, for the code that lays out companions.
ElfFile outlineOfPe(const Image &image);

/// The result is for a debugger to read, and cannot be run.
llvm::Expected<Bytes> writePeCompanion(const ModuleFiles &files, const PlanTable &plans);

} // namespace clew
