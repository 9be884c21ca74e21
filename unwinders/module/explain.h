// Tells a person which rule holds at an address, what it follows from, and how far to trust it.
#pragma once

#include "unwinders/analysis/thunks/listing.h"
#include "unwinders/module/module.h"

namespace clew {

struct ExplainOptions {
  /// Added to every address in the text.
  Address bias = 0;
  SlotReader readSlot;
  /// Whether to analyse the code again, and show each assumption that is tried.
  bool traces = false;
  bool ignoresCfi = false;
};

/// `address` is the file's. For a thunk, the text ends with its chain.
llvm::Expected<std::string> explain(const Module &module, Address address,
                                    const ExplainOptions &options);

/// The instruction after which the table goes wrong, on the way to an address that `plans` correct.
std::string witnessAgainstTable(const Image &image, const PlanTable &plans, Address address,
                                Address bias);

} // namespace clew
