// The two ends of a firmware's stack that no call explains: a pc of zero, which is in the vector
// table, and the return address that an RTOS gives a task, which is the start of a function.
#pragma once

#include "disasm/lift/decoder.h"
#include "unwinders/output/debug_frame.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

/// The call that leaves `returnAddress`, or null.
const Instruction *callBefore(Decoder &decoder, Address returnAddress);

/// If a vector table is at zero, gives that address the rule of a function that was just called.
void addNullCall(const Image &image, PlanTable &plans);

/// For firmware, makes LLDB drop a frame at the start of a function that follows no call.
void dropFramesBelowTasks(const Image &image, const PlanTable &plans,
                          std::vector<FrameDescription> &frames, Bytes &compilerFrames);

} // namespace clew
