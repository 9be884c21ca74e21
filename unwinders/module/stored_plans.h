// Keeps a module's PlanTable in the cache. Every companion is written from it.
#pragma once

#include "unwinders/plans/plan_table.h"

namespace clew {

/// `key` is the module's.
std::optional<PlanTable> findStoredPlans(const std::string &key);
/// If that fails, the next session is only slower.
void storePlans(const std::string &key, PlanTable &plans);

} // namespace clew
