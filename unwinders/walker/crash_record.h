// Reads the records that libclew-trace's crash handler writes, from a log with anything else in it.
// docs/crash-record.md is the specification.
#pragma once

#include "plugin/trace/table.h"
#include "unwinders/process/process.h"
#include "unwinders/walker/walker.h"

#include <llvm/Support/Error.h>

namespace clew {

struct CrashRecord {
  struct Module {
    /// It is Missing, and its range is that of its code.
    LoadedModule loaded;
    /// For a module with no build ID. The size is zero if the record has none.
    ClewIdentity identity{};
  };

  std::string cpu;
  /// It has no registers.
  StoppedThread thread;
  std::optional<Address> faultAddress;
  std::vector<Module> modules;
  Backtrace stack;
};

bool hasCrashRecord(llvm::StringRef log);

/// A record that was cut short has the frames before the cut, and an ending that says so.
llvm::Expected<std::vector<CrashRecord>> readCrashRecords(llvm::StringRef log);

} // namespace clew
