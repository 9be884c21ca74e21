// Gives a linked file the tables that its platform's own unwinders read.
#pragma once

#include "unwinders/module/module.h"

namespace clew {

struct StandardOptions {
  /// Whether a file with no symbol table gets one.
  bool addsNames = false;
  /// Whether the result is only for a profiler to read. perf looks for tables in the memory that
  /// was mapped when it recorded, so they take the place of something else there.
  bool isTwin = false;
};

/// `file` is the module's, as it is on disk. One that needs nothing comes back as it is.
llvm::Expected<Bytes> withStandardTables(const Module &files, llvm::StringRef file,
                                         StandardOptions options);

} // namespace clew
