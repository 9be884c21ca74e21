#include "unwinders/recover.h"

#include "unwinders/firmware/stack_ends.h"
#include "unwinders/functions/assembly.h"
#include "unwinders/functions/discovery.h"
#include "unwinders/functions/naming.h"
#include "unwinders/signals/trampolines.h"
#include "unwinders/thunks/finder.h"

#include <future>

namespace clew {
namespace {

std::uint64_t bytesToAnalyse(const Image &image, const RecoveryOptions &options) {
  std::uint64_t bytes = image.sizeOfCode();
  for (const AddressRange &range : options.compilerCovered)
    bytes -= std::min(bytes, range.size());
  return bytes;
}

} // namespace

PlanTable recoverPlans(const Image &image, const RecoveryOptions &options) {
  auto map = std::make_unique<CodeMap>(image);
  if (map->bounds().size() == 0 && image.sizeOfCode() != 0)
    return {.isInterrupted = true};
  Progress progress(bytesToAnalyse(image, options));
  const std::optional<CodeAddress> main = Discovery(image, options, *map, progress).run();
  if (progress.isInterrupted())
    return {.isInterrupted = true};
  PlanTable table = assemble(image, *map, options);
  const std::launch policy =
      options.threads == 1 ? std::launch::deferred : std::launch::async | std::launch::deferred;
  // Freeing every body takes as long as either search.
  const std::future<void> freeing = std::async(policy, [&] { map.reset(); });
  nameFunctions(image, main, table);
  auto trampolines = std::async(policy, [&] { return findTrampolines(image, table); });
  std::vector<Thunk> thunks = findThunks(image, table);
  addTrampolines(image, trampolines.get(), table);
  addThunks(image, std::move(thunks), table);
  addNullCall(image, table);
  freeing.wait();
  return table;
}

} // namespace clew
