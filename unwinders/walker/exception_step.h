// The walker's way through an exception frame, and past the first frame of a firmware's stack.
#pragma once

#include "unwinders/walker/step.h"

namespace clew {

/// The step from a frame whose pc is an exception's token. Absent if it is none.
std::optional<Step> stepThroughException(const Process &process, const RegisterValues &registers);

/// Why a stack ends at a return address that follows no call, if that is how stacks begin here.
std::optional<Ending> endOfFirmwareStack(const Process &process, StepFinder &finder,
                                         CodeAddress returnAddress);

} // namespace clew
