// Tells a real return address from other data, and a wild call from a return to a smashed address,
// by looking at the call instruction that there would have to be.
#pragma once

#include "unwinders/analysis/memory/frame_site.h"

namespace clew {

/// Whether a call ends at `address`. Where instructions vary in length, this errs towards yes.
bool followsCall(const Memory &memory, CodeAddress address);

/// Whether a call ends at `returnAddress` whose callee may have gone on to the site without
/// another.
bool mayHaveLedTo(const Memory &memory, CodeAddress returnAddress, const FrameSite &site);

/// Whether a signal or exception handler that returns to `pc` resumes the interrupted code.
bool isTrampoline(const Memory &memory, Address pc);

/// Whether the code at `pc` goes on to the return from a trap, so that its caller was interrupted.
bool isInTrapHandler(const Memory &memory, Address pc);

/// Whether `pc` is in the bytes before a signal trampoline that a companion gives its rule.
bool isInLeadIn(const Memory &memory, Address pc);

enum class Arrival : std::uint8_t {
  /// The return address is where a call leaves it, and that call's target is the pc.
  Called,
  /// It is there, but its call went elsewhere, as happens when the callee ends in a jump.
  PerhapsCalled,
  NotCalled,
};

/// Whether the frame is as a call has just left it, so that Rule::atEntry holds at its pc.
Arrival arrivalAt(const Memory &memory, const FrameSite &site);

} // namespace clew
