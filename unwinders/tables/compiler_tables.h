// Reads the CFI that a compiler left in `.eh_frame` and `.debug_frame`, or in `.pdata`.
#pragma once

#include "disasm/formats/image_file.h"
#include "unwinders/plans/plan_table.h"
#include "unwinders/tables/fde_index.h"

namespace clew {

/// The range of each FDE that covers code, sorted. A damaged table counts as far as it can be read.
std::vector<AddressRange> readCompilerCoverage(const llvm::object::ObjectFile &object);

/// The same FDEs as nameless functions with rows. A row that needs an expression is unknown, for
/// the reason Inexpressible.
PlanTable readCompilerPlans(const ImageFile &image);

/// All that an FDE says of an address, with its expressions.
Rule ruleOfFde(const FdeIndex::Entry &entry, Address address, const Architecture &abi);

} // namespace clew
