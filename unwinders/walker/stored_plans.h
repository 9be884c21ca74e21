// Keeps a module's PlanTable in the cache. A companion would not do for the walker, because DWARF
// cannot say why a rule is unknown.
#pragma once

#include "unwinders/cache/companion_cache.h"

namespace clew {

/// Runs the analysis unless its result is in the cache.
llvm::Expected<PlanTable> obtainPlans(const ModuleFiles &files, CompanionCache &cache);

} // namespace clew
