// Reads the CFI that a compiler left in `.eh_frame` and `.debug_frame`, or in `.pdata`.
#pragma once

#include "disasm/formats/image_file.h"
#include "unwinders/plans/plan_table.h"
#include "unwinders/tables/fde_index.h"
#include "unwinders/tables/function_table.h"

namespace clew {

/// The range of each FDE and of each entry in `.pdata`, sorted.
std::vector<AddressRange> coverageOf(const FdeIndex &fdes, const FunctionTable &pdata);

/// An FDE as a nameless function with rows. A row that needs an expression is unknown, for the
/// reason Inexpressible.
PlanTable readFde(const FdeIndex::Entry &entry, const Architecture &abi);
/// The same for all the entries of an image. Here a scalable frame is Inexpressible too.
PlanTable readCompilerPlans(const ImageFile &image, const FdeIndex &fdes);

/// All that an FDE says of an address, with its expressions.
Rule ruleOfFde(const FdeIndex::Entry &entry, Address address, const Architecture &abi);

} // namespace clew
