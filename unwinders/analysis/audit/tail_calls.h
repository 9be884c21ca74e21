// Where a call can lead before another one is made. A return address whose call cannot have led to
// the frame below it is a stale word on the stack, and no frame.
#pragma once

#include "unwinders/analysis/solver/summaries.h"

namespace clew {

/// The bounds of the function at an address, if they are known.
using BoundsFinder = llvm::function_ref<std::optional<AddressRange>(Address)>;

/// The functions that may run in the frame of a call to `callee`: its own, and those that it jumps
/// to. Nothing unless that list is proved complete.
std::optional<std::vector<AddressRange>> functionsReachedBy(CodeAddress callee, const Image &image,
                                                            BoundsFinder boundsAt,
                                                            Summaries &summaries,
                                                            Workspace &workspace);

} // namespace clew
