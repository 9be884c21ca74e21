// Puts the bodies on a finished map together into functions with rows.
#pragma once

#include "unwinders/analysis/functions/code_map.h"
#include "unwinders/analysis/functions/workers.h"
#include "unwinders/analysis/recover.h"

namespace clew {

PlanTable assemble(const Image &image, const CodeMap &map, const RecoveryOptions &options,
                   Workers &workers);

} // namespace clew
