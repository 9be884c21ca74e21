#include "unwinders/analysis/functions/workers.h"

#include <atomic>

namespace clew {
namespace {

constexpr std::size_t batchesPerThread = 512;

} // namespace

Workers::Workers(const Image &image, unsigned threads, Progress &progress)
    : progress(progress), pool(llvm::hardware_concurrency(threads)) {
  for (unsigned thread = 0; thread < pool.getMaxConcurrency(); ++thread)
    workspaces.emplace_back(image);
}

void Workers::forEach(std::size_t count, std::size_t itemsPerThread, Work work) {
  std::atomic<std::size_t> next = 0;
  // Neighbours share callees and memory, and threads that take turns at small items wait on `next`.
  const std::size_t batch = count / (batchesPerThread * size()) + 1;
  const auto drain = [&](std::size_t worker) {
    for (std::size_t first = 0; (first = next.fetch_add(batch)) < count;)
      for (std::size_t item = first; item < std::min(first + batch, count); ++item) {
        if (progress.isInterrupted())
          return;
        work(worker, item);
        if (worker == 0)
          progress.report();
      }
  };
  const std::size_t threads = std::min(size(), count / itemsPerThread + 1);
  for (std::size_t helper = 1; helper < threads; ++helper)
    pool.async(drain, helper);
  drain(0);
  pool.wait();
}

void Workers::meanwhile(std::function<void()> task) {
  if (size() > 1)
    pool.async(std::move(task));
  else
    task();
}

} // namespace clew
