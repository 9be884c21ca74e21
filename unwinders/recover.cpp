#include "unwinders/recover.h"

#include "disasm/text.h"
#include "unwinders/firmware/stack_ends.h"
#include "unwinders/functions/assembly.h"
#include "unwinders/functions/discovery.h"
#include "unwinders/functions/naming.h"
#include "unwinders/signals/trampolines.h"
#include "unwinders/thunks/finder.h"

namespace clew {
namespace {

constexpr const char *interruption = "the analysis was interrupted; 'clew on' starts it again";

std::uint64_t bytesToAnalyse(const Image &image, const RecoveryOptions &options) {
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
  Workers workers(image, options.threads, progress);
  const std::optional<CodeAddress> main = Discovery(image, options, *map, workers, progress).run();
  PlanTable table = assemble(image, *map, options, workers);
  if (progress.isInterrupted())
    return makeError(interruption);
  // Freeing every body takes as long as either search.
  workers.meanwhile([&] { map.reset(); });
  nameFunctions(image, main, table);
  std::vector<Thunk> thunks;
  std::vector<Trampoline> trampolines;
  workers.forEach(2, 1, [&](std::size_t worker, std::size_t search) {
    if (search == 0)
      thunks = findThunks(image, table);
    else
      trampolines = findTrampolines(image, workers.benchOf(worker).decoder, table);
  });
  if (progress.isInterrupted())
    return makeError(interruption);
  addTrampolines(image, trampolines, table);
  addThunks(image, std::move(thunks), table);
  addNullCall(image, table);
  return table;
}

} // namespace clew
