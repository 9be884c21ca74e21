// Says why a backtrace ends at a frame whose rule, taken alone, does not.
#pragma once

#include "unwinders/plans/plan_table.h"

#include <lldb/API/SBFrame.h>

namespace clew {

/// `plans` are those of `image`, in which `address` is the frame's rule address. Empty if the
/// frame has a caller, or if the analysis has its own reason to give.
std::string whyStackEnds(const lldb::SBFrame &frame, const Image &image, const PlanTable &plans,
                         Address address);

} // namespace clew
