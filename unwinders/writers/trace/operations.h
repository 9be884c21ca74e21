// Finds a short run of a table's operations that turns one rule into the next. It tries them on the
// library's own reader, so the two cannot disagree about what an operation does.
#pragma once

#include "disasm/support/byte_writer.h"
#include "plugin/trace/table.h"

namespace clew {

bool isSameRule(const ClewRule &a, const ClewRule &b);

/// Appends operations that give `machine` the rule `wanted`, `distance` bytes further on.
void appendChange(const ClewTable &format, std::uint32_t distance, const ClewRule &wanted,
                  ClewMachine &machine, Bytes &operations);

} // namespace clew
