// Picks the companion that a debugger needs, and keeps it in the cache.
#pragma once

#include "unwinders/module/cache.h"
#include "unwinders/module/module.h"

namespace clew {

/// Each debugger takes its companions in a form of its own. gdb_companion.h tells of GDB's three.
enum class CompanionKind : std::uint8_t {
  Lldb,
  LldbWithoutRanges,
  Gdb,
  GdbStubMarks,
  GdbStubEraser
};

llvm::Expected<Bytes> writeCompanionOfKind(CompanionKind kind, const Module &module,
                                           const PlanTable &plans);

/// Writes it unless it is in the cache already.
llvm::Expected<CacheEntry> obtainCompanion(const Module &module, CompanionKind kind);

} // namespace clew
