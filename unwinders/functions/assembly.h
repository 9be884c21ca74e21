// Puts the bodies on a finished map together into functions with rows.
#pragma once

#include "unwinders/functions/code_map.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

PlanTable assemble(const Image &image, const CodeMap &map,
                   llvm::ArrayRef<AddressRange> compilerCovered);

} // namespace clew
