#include "unwinders/writers/companions.h"

#include "disasm/support/progress.h"
#include "disasm/support/text.h"
#include "unwinders/module/cache_folder.h"
#include "unwinders/module/policy.h"
#include "unwinders/writers/companion.h"
#include "unwinders/writers/gdb_companion.h"
#include "unwinders/writers/pe_companion.h"

namespace clew {

bool omitsPadding(const Module &module) {
  return !module.image().isPe() && !SectionSizes{module.image().sizeOfCode()}.isSmall();
}

llvm::Expected<Bytes> writeCompanionOfKind(CompanionKind kind, const Module &module,
                                           const PlanTable &plans) {
  switch (kind) {
  case CompanionKind::Gdb:
    return writeGdbCompanion(module, plans);
  case CompanionKind::GdbStubMarks:
    return writeGdbStubMarks(module, plans);
  case CompanionKind::GdbStubEraser:
    return writeGdbStubEraser(module, plans);
  default:
    return module.image().isPe()
               ? writePeCompanion(module, plans)
               : writeCompanion(module, plans, {kind == CompanionKind::Lldb, omitsPadding(module)});
  }
}

llvm::Expected<CacheEntry> obtainCompanion(const Module &module, CompanionKind kind) {
  if (kind >= CompanionKind::Gdb && module.image().isPe())
    return makeError("Windows modules are supported in LLDB only");
  constexpr std::array suffixes{"", "-whole", "-gdb", "-marks", "-eraser"};
  const char *suffix = suffixes.at(static_cast<std::size_t>(kind));
  if (std::optional<CacheEntry> found = Cache::shared().find(module.key() + suffix))
    return std::move(*found);
  auto whole = module.whole();
  auto plans = whole ? whole->plans() : whole.takeError();
  auto companion = plans ? writeCompanionOfKind(kind, *whole, *plans) : plans.takeError();
  if (!companion)
    return companion.takeError();
  return Cache::shared().store(whole->key() + suffix, std::move(*companion),
                               PlanSummary::of(*plans));
}

std::optional<Module> cacheCompanion(llvm::StringRef path, llvm::StringRef debugPath,
                                     CompanionKind kind, llvm::function_ref<bool()> isWanted) {
  if (llvm::errorToBool(CacheFolder(Cache::defaultDirectory()).checkWritable()))
    return std::nullopt;
  const ProgressWatch watch([&](unsigned) { return isWanted(); }, std::chrono::milliseconds(0));
  auto module = Module::map(path, debugPath);
  if (llvm::errorToBool(module ? obtainCompanion(*module, kind).takeError() : module.takeError()))
    return std::nullopt;
  module->dropCopy();
  return std::move(*module);
}

} // namespace clew
