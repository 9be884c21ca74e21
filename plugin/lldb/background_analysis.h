// Analyses large modules into the cache while the user types, or the program starts. Its threads
// touch nothing of LLDB's, and whoever then needs the plans waits for them at an AnalysisLock.
#pragma once

#include "plugin/lldb/module_facts.h"
#include "unwinders/module/module.h"

#include <future>
#include <map>
#include <string>
#include <thread>

namespace clew {

class BackgroundAnalysis {
public:
  /// Does nothing the second time.
  void start(const std::string &path, const std::string &debugPath);
  /// The module, already mapped and hashed, if its analysis is over and its file is still the same.
  std::optional<Module> take(const std::string &path, const std::string &debugPath);

private:
  struct Job {
    /// None with a debug file, which may be written too, and is rare in a module without tables.
    std::optional<FileStamp> stamp;
    std::future<std::optional<Module>> files;
    /// Its destructor calls the analysis off.
    std::jthread thread;
  };
  std::map<std::string, Job> byPath;
};

} // namespace clew
