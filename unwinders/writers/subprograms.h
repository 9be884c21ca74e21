// Keeps LLDB from preferring its instruction emulator to the CFI in the innermost frame.
//
// LLDB does not emulate a function of more than one address range. So each function is given a
// DW_TAG_subprogram with a second range, which is never executed.
#pragma once

#include "unwinders/writers/code_layout.h"

namespace clew {

/// The name of the unit that holds the functions with no DWARF of their own.
inline constexpr llvm::StringLiteral ownUnitName = "<clew>";

/// Whether LLDB prefers emulation on this target, however the CFI is written.
bool lldbPrefersEmulation(const llvm::Triple &triple);

/// Edits the DWARF that `companion` carries, and adds a unit for the code that it leaves out.
llvm::Error addSplitSubprograms(ElfFile &companion, const Image &image,
                                llvm::ArrayRef<CodePiece> pieces);

} // namespace clew
