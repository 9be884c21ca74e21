// Lists and names all the thunks of an image.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

std::vector<Thunk> findThunks(const Image &image, const PlanTable &plans);
/// Fills in `plans.thunks`, makes each thunk a Function of its own, and names those with no name.
void addThunks(const Image &image, std::vector<Thunk> thunks, PlanTable &plans);

/// The name of the symbol or function at `address`, else "sub_<address>".
std::string nameAt(const Image &image, const PlanTable &plans, Address address);

} // namespace clew
