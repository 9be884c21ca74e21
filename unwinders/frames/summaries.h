// What each callee does to its caller, worked out when it is first asked for.
//
// A summary depends on the image alone, not on which functions were looked at before, so the
// result is the same for any number of threads. Recursion is cut off by depth for that reason.
#pragma once

#include "unwinders/frames/flow.h"

#include <mutex>

namespace clew {

/// Thread-safe, given a decoder for each thread.
class Summaries {
public:
  /// `starts` are the function starts that the file itself gives, sorted.
  Summaries(const Image &image, std::vector<Address> starts)
      : image(image), starts(std::move(starts)) {}

  Summary of(CodeAddress callee, Decoder &decoder);
  RegisterSet sparedBy(CodeAddress callee, Decoder &decoder);

private:
  class ProbeSurroundings;

  Summary at(CodeAddress callee, int depth, Decoder &decoder);
  const Probe &probe(CodeAddress callee, int depth, Decoder &decoder);
  std::optional<Summary> asHelper(CodeAddress callee, Decoder &decoder) const;

  const Image &image;
  const std::vector<Address> starts;
  std::mutex mutex;
  llvm::DenseMap<std::pair<Address, int>, std::unique_ptr<Probe>> probes;
};

} // namespace clew
