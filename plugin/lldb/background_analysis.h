// Analyses large modules into the cache while the user types, or the program starts. Its threads
// touch nothing of LLDB's, and whoever then needs the plans waits for them at an AnalysisLock.
#pragma once

#include <map>
#include <string>
#include <thread>

namespace clew {

class BackgroundAnalysis {
public:
  /// Does nothing the second time.
  void start(const std::string &path, const std::string &debugPath);

private:
  /// Their destructors call the analyses off.
  std::map<std::string, std::jthread> byPath;
};

} // namespace clew
