// Where arguments are pushed, a frame whose depth is an inference may be a few words out:
//
//     push $1; push $2; call *%esi; push $3; call *%edi; ret     ; which callee pops the 1?
//
// A stack can settle what the code leaves open.
#pragma once

#include "unwinders/analysis/memory/frame_site.h"
#include "unwinders/module/return_address.h"

namespace clew {

/// The module's rule for `frame`, if its depth is such an inference.
std::optional<FoundRule> ruleOfInferredDepth(const Module &module, FrameAddress frame);

/// That rule with another depth, if the return address that it gives is false or stale, and just
/// one word nearby was left by a direct call of this very function. Or one that ends the stack.
std::optional<Rule> withDepthFromStack(const Memory &memory, const FrameSite &site,
                                       const ModuleAddress &place);

} // namespace clew
