// The way into the analysis: from an image to its plans.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

struct RecoveryOptions {
  /// The code that each FDE of the compiler's covers. It is left alone.
  std::vector<AddressRange> compilerCovered;
};

/// Finds the functions of `image` and proves their plans. The result depends on nothing else.
PlanTable recoverPlans(const Image &image, const RecoveryOptions &options);

} // namespace clew
