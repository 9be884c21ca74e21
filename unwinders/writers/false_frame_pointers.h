// On x86, LLDB follows the frame pointer through any caller that opens by setting one up, whatever
// its CFI says. Like emulation, it does not in a function of several ranges (subprograms.h).
#pragma once

#include "unwinders/writers/code_layout.h"

namespace clew {

/// The pieces of the functions that open so, and then use that register for something else. Also
/// those in which a stack is to end, whatever they open with.
std::vector<CodePiece> withFalseFramePointers(const Image &image, const PlanTable &plans,
                                              llvm::ArrayRef<CodePiece> pieces);

} // namespace clew
