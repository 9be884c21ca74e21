// Says why a backtrace ends at a frame whose rule, taken alone, does not.
#pragma once

#include "unwinders/plans/basis.h"
#include "unwinders/plans/rule.h"

#include <lldb/API/SBFrame.h>

namespace clew {

/// Empty if the frame has a caller.
std::string whyStackEnds(const lldb::SBFrame &frame, const Rule &rule, Basis basis);

} // namespace clew
