#include "unwinders/module/analysis_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <thread>
#include <unistd.h>

namespace clew {
namespace {

/// What the lock's file holds.
struct Heartbeat {
  unsigned percent = 0;
  unsigned count = 0;
};

} // namespace

AnalysisLock::AnalysisLock(const CacheFolder &folder, const std::string &key,
                           std::chrono::milliseconds patience) {
  if (llvm::errorToBool(folder.create()))
    return;
  // By this name, one that a killed holder leaves is pruned as a partial entry.
  path = folder.pathOf(key) + ".0";
  descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0 || !await(patience))
    return;
  relay.emplace(
      [this, outer = ProgressWatch::current(), count = 0U](unsigned percent) mutable {
        const Heartbeat beat{percent, ++count};
        std::ignore = pwrite(descriptor, &beat, sizeof beat, 0);
        return outer(percent);
      },
      ProgressWatch::currentSilence());
}

bool AnalysisLock::await(std::chrono::milliseconds patience) {
  using Clock = std::chrono::steady_clock;
  Progress progress(/*total=*/99);
  Heartbeat last;
  for (auto deadline = Clock::now() + patience; flock(descriptor, LOCK_EX | LOCK_NB) != 0;) {
    isInterrupted = progress.isInterrupted();
    if (errno != EWOULDBLOCK || isInterrupted || Clock::now() > deadline)
      return false;
    if (Heartbeat beat; pread(descriptor, &beat, sizeof beat, 0) > 0 && beat.count != last.count) {
      progress.add(beat.percent - std::min(beat.percent, last.percent));
      last = beat;
      deadline = Clock::now() + patience;
    }
    progress.report();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

AnalysisLock::~AnalysisLock() {
  if (relay) {
    unlink(path.c_str());
    // Closing would not do while a forked child has the file too.
    flock(descriptor, LOCK_UN);
  }
  if (descriptor >= 0)
    close(descriptor);
}

} // namespace clew
