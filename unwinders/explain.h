// Tells a person which rule holds at an address and what it follows from.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

/// `address` is a file address; `bias` is added to every address in the text.
llvm::Expected<std::string> explain(const Image &image, const PlanTable &plans, Address address,
                                    Address bias = 0);

} // namespace clew
