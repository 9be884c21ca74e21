// Cuts a log with several faults into one part for each.
#pragma once

#include "unwinders/process/log/logged_registers.h"

namespace clew {

/// At least one part. `lines` are left as they were.
std::vector<llvm::MutableArrayRef<Line>> splitIntoFaults(llvm::MutableArrayRef<Line> lines,
                                                         const RegisterNames &names);

} // namespace clew
