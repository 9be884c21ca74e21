// The symbol table of a companion: the module's own, and names and modes for the code it lacks.
#pragma once

#include "unwinders/output/code_layout.h"

namespace clew {

std::vector<ElfSymbol> companionSymbols(const ModuleFiles &files, const PlanTable &plans,
                                        llvm::ArrayRef<CodePiece> pieces);

} // namespace clew
