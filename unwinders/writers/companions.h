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

/// Whether the LLDB plugin's companion has no symbols for padding. They would be nearly half of
/// all.
bool omitsPadding(const Module &module);

llvm::Expected<Bytes> writeCompanionOfKind(CompanionKind kind, const Module &module,
                                           const PlanTable &plans);

/// Writes it unless it is in the cache already.
llvm::Expected<CacheEntry> obtainCompanion(const Module &module, CompanionKind kind);

/// The same for a thread or a process in the background, which gives up unless it `isWanted` still.
/// Errors are left for the one who needs the companion to meet. Returns the module, mapped.
std::optional<Module> cacheCompanion(llvm::StringRef path, llvm::StringRef debugPath,
                                     CompanionKind kind, llvm::function_ref<bool()> isWanted);

} // namespace clew
