// An RTOS gives a task the start of a function to return to, and LLDB would show a frame for that.
#pragma once

#include "disasm/image/decoder.h"
#include "unwinders/plans/plan_table.h"
#include "unwinders/writers/debug_frame.h"

namespace clew {

/// For firmware, makes LLDB drop a frame at the start of a function that follows no call.
void dropFramesBelowTasks(const Image &image, const PlanTable &plans,
                          std::vector<FrameDescription> &frames, Bytes &compilerFrames);

} // namespace clew
