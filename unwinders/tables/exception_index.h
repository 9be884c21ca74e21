// Reads `.ARM.exidx`, the table of ARM's exception handling ABI. It has one rule for a whole
// function, which holds only while the function is making a call.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/plans/rule.h"

namespace clew {

struct IndexedRule {
  /// The entry covers all code from here to the next one, whether or not it was meant for it.
  Address start = 0;
  Rule rule;
};

/// Nothing if the entry for `address` is absent, damaged, or says that it cannot be unwound.
std::optional<IndexedRule> lookUpExceptionIndex(const Image &image, AddressRange table,
                                                Address address);

/// The rule that a sequence of the ABI's unwinding instructions amounts to.
std::optional<Rule> decodeUnwindInstructions(llvm::ArrayRef<std::uint8_t> code,
                                             const Architecture &architecture);

} // namespace clew
