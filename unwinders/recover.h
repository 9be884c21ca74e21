// The way into the analysis: from an image to its plans.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/plans/plan_table.h"

#include <functional>

namespace clew {

struct State;

struct RecoveryOptions {
  /// The code that each FDE of the compiler's covers. It is left alone.
  std::vector<AddressRange> compilerCovered;
  /// Zero is one for each core.
  unsigned threads = 0;
  /// Sees the state and rule at each instruction, on any thread, and leaves a note in its Row.
  std::function<std::uint8_t(Address, const State &, const Rule &)> inspector;
};

/// Finds the functions of `image` and proves their plans. The result depends on nothing else.
/// Fails if a ProgressWatch calls it off, or memory runs out.
llvm::Expected<PlanTable> recoverPlans(const Image &image, const RecoveryOptions &options);

} // namespace clew
