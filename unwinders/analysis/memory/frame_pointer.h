// Crosses a frame for which nothing can be proved by its frame pointer. Interpreters and JIT
// compilers keep one, and so does Windows's 32-bit code. But the register may as well be left over
// from some caller, or hold anything, so the chain is checked first.
#pragma once

#include "unwinders/analysis/memory/frame_site.h"
#include "unwinders/plans/rule.h"

namespace clew {

/// Where the code of the frame is, which says how far its frame pointer can be trusted.
enum class CodeOrigin : std::uint8_t {
  /// In no file, as a JIT's is.
  Generated,
  /// In a module whose file is missing, so that it cannot be read.
  Missing,
  /// In a file, which has no rule for it. Compilers mostly use the register for other things.
  File,
};

/// The rule that the frame pointer gives this one frame. Nothing unless every check passes.
std::optional<Rule> checkedFramePointer(const Memory &memory, const FrameSite &site,
                                        CodeOrigin origin);

} // namespace clew
