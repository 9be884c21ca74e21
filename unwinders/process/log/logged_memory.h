// Finds dumps of memory in a log: rows of words or bytes, each after its address.
#pragma once

#include "disasm/support/address.h"
#include "unwinders/process/log/words.h"

#include <llvm/ADT/ArrayRef.h>

namespace clew {

struct DumpRow {
  Address start = 0;
  std::string bytes;
  unsigned line = 0;
};

/// Skips the words that are taken. `wordSize` is for numbers whose width tells nothing.
std::vector<DumpRow> readDumps(llvm::ArrayRef<Line> lines, unsigned wordSize, bool isBigEndian);

} // namespace clew
