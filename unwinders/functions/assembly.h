// Puts the bodies on a finished map together into functions with rows.
#pragma once

#include "unwinders/functions/code_map.h"
#include "unwinders/functions/workers.h"
#include "unwinders/recover.h"

namespace clew {

PlanTable assemble(const Image &image, const CodeMap &map, const RecoveryOptions &options,
                   Workers &workers);

} // namespace clew
