// Keeps LLDB from preferring its instruction emulator to the CFI in the innermost frame.
//
// LLDB does not emulate a function of more than one address range. So each function is given a
// DW_TAG_subprogram whose second range is empty.
#pragma once

#include "unwinders/output/code_layout.h"

namespace clew {

/// Whether LLDB prefers emulation on this target, however the CFI is written.
bool lldbPrefersEmulation(const llvm::Triple &triple);

/// Edits the DWARF that `companion` carries, and adds a unit for the code that it leaves out.
llvm::Error addSplitSubprograms(ElfFile &companion, llvm::ArrayRef<CodePiece> pieces);

} // namespace clew
