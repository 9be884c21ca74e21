// Lets one thread of one process analyse a large module, while others that need it wait for the
// cache. The lock is a file beside the entries, through which its holder tells how far it is.
#pragma once

#include "disasm/support/progress.h"
#include "unwinders/module/cache_folder.h"

#include <optional>
#include <string>

namespace clew {

class AnalysisLock {
public:
  /// Waits, and reports the holder's progress as its own. It goes on without the lock if the cache
  /// cannot be written, or if the holder falls silent, as one does in a suspended debugger.
  AnalysisLock(const CacheFolder &folder, const std::string &key,
               std::chrono::milliseconds patience = std::chrono::seconds(3));
  AnalysisLock(const AnalysisLock &) = delete;
  AnalysisLock &operator=(const AnalysisLock &) = delete;
  ~AnalysisLock();

  /// Whether the user called the wait off.
  bool isInterrupted = false;

private:
  /// Returns whether it has the lock.
  bool await(std::chrono::milliseconds patience);

  std::string path;
  int descriptor = -1;
  /// Present while it holds the lock.
  std::optional<ProgressWatch> relay;
};

} // namespace clew
