#include "unwinders/recover.h"

#include "unwinders/functions/assembly.h"
#include "unwinders/functions/discovery.h"
#include "unwinders/functions/naming.h"
#include "unwinders/signals/trampolines.h"
#include "unwinders/thunks/finder.h"

namespace clew {

PlanTable recoverPlans(const Image &image, const RecoveryOptions &options) {
  CodeMap map(image);
  const std::optional<CodeAddress> main = Discovery(image, options, map).run();
  PlanTable table = assemble(image, map, options.compilerCovered);
  nameFunctions(image, main, table);
  addTrampolines(image, table);
  addThunks(image, table);
  return table;
}

} // namespace clew
