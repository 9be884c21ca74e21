// Gives the frames of crash records their names and lines, from the modules' files on this machine.
#pragma once

#include "unwinders/process/core_file.h"
#include "unwinders/walker/crash_record.h"

namespace clew {

/// Prints each record as printBacktraces does a core, and warns of files that are missing. A record
/// of another program is left out; it is an error, which names the program, if all are.
llvm::Error printCrashRecords(llvm::ArrayRef<CrashRecord> records, llvm::StringRef programPath,
                              const SearchPaths &paths, bool asJson);

} // namespace clew
