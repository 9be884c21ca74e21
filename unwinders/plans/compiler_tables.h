// Reads the CFI that a compiler left in `.eh_frame` and `.debug_frame`, or in `.pdata`.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

/// The range of each FDE that covers code, sorted. A damaged table counts as far as it can be read.
std::vector<AddressRange> readCompilerCoverage(const llvm::object::ObjectFile &object);

/// The same FDEs as nameless functions with rows. A row that a Rule cannot express is unknown, for
/// the reason Inexpressible.
PlanTable readCompilerPlans(const Image &image);

} // namespace clew
