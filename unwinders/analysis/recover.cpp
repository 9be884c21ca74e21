#include "unwinders/analysis/recover.h"

#include "disasm/support/text.h"
#include "unwinders/analysis/functions/assembly.h"
#include "unwinders/analysis/functions/discovery.h"
#include "unwinders/analysis/functions/naming.h"
#include "unwinders/analysis/functions/veneers.h"
#include "unwinders/analysis/thunks/finder.h"
#include "unwinders/analysis/trampolines.h"
#include "unwinders/platforms/bare_metal.h"

namespace clew {
namespace {

std::uint64_t bytesToAnalyse(const Image &image, const RecoveryOptions &options) {
  if (options.only)
    return options.only->size();
  std::uint64_t bytes = image.sizeOfCode();
  for (const AddressRange &range : options.compilerCovered)
    bytes -= std::min(bytes, range.size());
  return bytes;
}

} // namespace

llvm::Expected<PlanTable> recoverPlans(const Image &image, const RecoveryOptions &options) {
  auto map = std::make_unique<CodeMap>(image);
  if (map->bounds().size() == 0 && image.sizeOfCode() != 0)
    return makeError("there is not enough memory to analyse it");
  Progress progress(bytesToAnalyse(image, options));
  Workers workers(image, options.trace || options.only ? 1 : options.threads, progress);
  const std::optional<CodeAddress> main = Discovery(image, options, *map, workers, progress).run();
  PlanTable table = assemble(image, *map, options, workers);
  if (progress.isInterrupted())
    return makeError(interruption);
  // Freeing every body takes as long as either search.
  workers.meanwhile([&] { map.reset(); });
  nameFunctions(image, main, table);
  if (options.only)
    return table;
  adoptVeneers(image, options, workers.workspaceOf(0).decoder, table);
  std::vector<Thunk> thunks;
  std::vector<Trampoline> trampolines;
  workers.forEach(2, 1, [&](std::size_t worker, std::size_t search) {
    if (search == 0)
      thunks = findThunks(image, table);
    else
      trampolines = findTrampolines(image, workers.workspaceOf(worker).decoder, table);
  });
  if (progress.isInterrupted())
    return makeError(interruption);
  addTrampolines(image, trampolines, table);
  addThunks(image, std::move(thunks), table);
  addNullCall(image, table);
  return table;
}

} // namespace clew
