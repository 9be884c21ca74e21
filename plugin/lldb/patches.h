// Rules for single places in a module, which only a look at the stack can give. A module laid over
// such a place would hide all that follows it, so they go into the module's companion.
#pragma once

#include "plugin/lldb/tracked_module.h"
#include "unwinders/module/return_address.h"

#include <lldb/API/SBFrame.h>

namespace clew {

/// For the innermost frame, if it has stopped where the companion has a signal trampoline's rule.
std::optional<Patch> patchForLeadIn(const lldb::SBFrame &frame);

/// For the last frame, if its module has no rule for it and its frame pointer checks out.
std::optional<Patch> patchForFramePointer(const lldb::SBFrame &last, const TrackedModule &tracked);

/// For a frame that has stopped in padding that the companion leaves out, where LLDB would guess.
std::optional<Patch> patchForPadding(const lldb::SBFrame &frame, const ModuleAddress &place);

/// For a frame whose inferred depth the stack corrects.
std::optional<Patch> patchForDepth(const lldb::SBFrame &frame, const ModuleAddress &place);

/// For the last frame, if it is a handler's on Cortex-A or -R.
std::optional<Patch> patchForException(const lldb::SBFrame &last, TrackedModule &tracked);

/// For a frame at the first byte of a part that was split off from a function. In a function that
/// the companion describes, LLDB takes that byte for one that was just called.
std::optional<Patch> patchForSplitStart(const lldb::SBFrame &frame, const ModuleAddress &place);

/// For a frame that a signal interrupted before it saved its link register, in an LLDB that would
/// not look there.
std::optional<Patch> patchForInterrupted(const lldb::SBFrame &frame, const ModuleAddress &place);

/// For the caller of `frame`, if its CFA needs a register that LLDB has only in the innermost
/// frame: the length of a vector, or a scratch register that the callee leaves alone.
std::optional<Patch> patchForCaller(const lldb::SBFrame &frame, const Rule &own,
                                    const ModuleAddress &caller, const Rule &theirs);

/// For the caller of the innermost frame, if it has its return address in a scratch register and
/// LLDB will not look there.
std::optional<Patch> patchForScratchLink(const lldb::SBFrame &frame, const ModuleAddress &caller,
                                         const Rule &theirs);

} // namespace clew
