#include "plugin/lldb/background_analysis.h"

#include "plugin/lldb/tracked_module.h"
#include "unwinders/writers/companions.h"

namespace clew {

void BackgroundAnalysis::start(const std::string &path, const std::string &debugPath) {
  const auto [entry, isNew] = byPath.try_emplace(path);
  if (!isNew)
    return;
  Job &job = entry->second;
  if (debugPath.empty())
    job.stamp = stampOf(path);
  std::packaged_task task([=, kind = companionKind()](const std::stop_token &token) {
    return cacheCompanion(path, debugPath, kind, [&] { return !token.stop_requested(); });
  });
  job.files = task.get_future();
  job.thread = std::jthread(std::move(task));
}

std::optional<Module> BackgroundAnalysis::take(const std::string &path,
                                               const std::string &debugPath) {
  const auto found = byPath.find(path);
  Job *job = found == byPath.end() ? nullptr : &found->second;
  if (!job || !job->files.valid() ||
      job->files.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return std::nullopt;
  std::optional<Module> files = job->files.get();
  if (!debugPath.empty() || !job->stamp || job->stamp != stampOf(path))
    return std::nullopt;
  return files;
}

} // namespace clew
