// Gives the frames of crash records their names and lines, from the modules' files on this machine.
#pragma once

#include "disasm/core/core_file.h"
#include "plugin/embed/crash_record.h"
#include "unwinders/cache/companion_cache.h"

namespace clew {

/// Prints each record as printBacktraces does a core, and warns of files that are missing. A record
/// of another program is left out; it is an error, which names the program, if all are.
llvm::Error printCrashRecords(llvm::ArrayRef<CrashRecord> records, llvm::StringRef programPath,
                              const SearchPaths &paths, CompanionCache &cache, bool asJson);

} // namespace clew
