// Finds dumps of a stack whose rows do not give their whole address.
#pragma once

#include "unwinders/process/log/logged_memory.h"

namespace clew {

/// `top` is the stack pointer, if the log has one. Marks the words that it used.
std::vector<DumpRow> readStackRows(llvm::MutableArrayRef<Line> lines, std::optional<Address> top,
                                   unsigned wordSize, bool isBigEndian);

} // namespace clew
