// The way into the analysis: from an image to its plans.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/plans/plan_table.h"

#include <functional>

namespace clew {

struct State;

/// An account, for people, of each reading that reached an address.
struct Trace {
  Address address = 0;
  /// Added to the addresses in the text.
  Address bias = 0;
  std::string text;
};

struct RecoveryOptions {
  /// The code that each FDE of the compiler's covers. It is left alone.
  std::vector<AddressRange> compilerCovered;
  /// The rule that the compiler's CFI has at an address, if the caller can tell.
  std::function<std::optional<Rule>(Address)> givenRuleAt;
  /// Zero is one for each core.
  unsigned threads = 0;
  /// Sees the state and rule at each instruction, on any thread, and leaves a note in its Row.
  std::function<std::uint8_t(Address, const State &, const Rule &)> inspector;
  /// The bounds of the one function to analyse. No thunks or trampolines are then looked for.
  std::optional<AddressRange> only;
  /// If it is given, the analysis takes one thread.
  Trace *trace = nullptr;
};

/// Finds the functions of `image` and proves their plans. The result depends on nothing else.
/// Fails if a ProgressWatch calls it off, or memory runs out.
llvm::Expected<PlanTable> recoverPlans(const Image &image, const RecoveryOptions &options);

} // namespace clew
