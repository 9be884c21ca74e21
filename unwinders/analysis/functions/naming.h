// Gives every function a name: the file's own, `main`, or `sub_<address>`.
#pragma once

#include "unwinders/analysis/functions/analyst.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

/// The function that the entry point hands to the C library, unless the file names `main` itself.
std::optional<CodeAddress> findMain(Analyst &analyst);

void nameFunctions(const Image &image, std::optional<CodeAddress> main, PlanTable &table);

} // namespace clew
