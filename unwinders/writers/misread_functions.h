// The functions in which LLDB would pass over a companion's CFI, unless they have several ranges
// (subprograms.h). In the innermost frame it prefers the module's own `.eh_frame`, so a function
// that replaces an FDE is one. On x86, it follows the frame pointer through any caller that opens
// by setting one up, so a function that then uses that register for something else is another.
#pragma once

#include "unwinders/writers/code_layout.h"

namespace clew {

std::vector<CodePiece> misreadFunctions(const Image &image, const PlanTable &plans,
                                        llvm::ArrayRef<CodePiece> pieces);

} // namespace clew
