#include "plugin/lldb/background_analysis.h"

#include "plugin/lldb/tracked_module.h"
#include "unwinders/writers/companions.h"

namespace clew {

void BackgroundAnalysis::start(const std::string &path, const std::string &debugPath) {
  byPath.try_emplace(path, [=, kind = companionKind()](const std::stop_token &token) {
    cacheCompanion(path, debugPath, kind, [&] { return !token.stop_requested(); });
  });
}

} // namespace clew
