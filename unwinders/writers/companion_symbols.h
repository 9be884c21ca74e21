// The symbol table of a companion: the module's own, and names and modes for the code it lacks.
#pragma once

#include "unwinders/writers/code_layout.h"

namespace clew {

/// Their names are in `files`, in `plans` or in `names`.
std::vector<ElfSymbol> companionSymbols(const Module &files, const PlanTable &plans,
                                        llvm::ArrayRef<CodePiece> pieces,
                                        llvm::BumpPtrAllocator &names);

} // namespace clew
