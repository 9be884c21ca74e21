// What each callee does to its caller, worked out when it is first asked for.
//
// A summary depends on the image alone, not on which functions were looked at before, so the
// result is the same for any number of threads. Recursion is cut off by depth for that reason.
#pragma once

#include "unwinders/frames/flow.h"

#include <mutex>

namespace clew {

/// Thread-safe, given a workbench for each thread.
class Summaries {
public:
  /// `starts` are the function starts that the file itself gives, sorted.
  Summaries(const Image &image, std::vector<Address> starts)
      : image(image), starts(std::move(starts)) {}

  Summary of(CodeAddress callee, Workbench &bench);
  RegisterSet sparedBy(CodeAddress callee, Workbench &bench);

private:
  class ProbeSurroundings;

  Summary at(CodeAddress callee, int depth, Workbench &bench);
  const Probe &probe(CodeAddress callee, int depth, Workbench &bench);
  std::optional<Summary> asHelper(CodeAddress callee, Decoder &decoder) const;

  const Image &image;
  const std::vector<Address> starts;
  std::mutex mutex;
  llvm::DenseMap<std::pair<Address, int>, std::unique_ptr<Probe>> probes;
};

} // namespace clew
