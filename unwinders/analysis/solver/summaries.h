// What each callee does to its caller, worked out when it is first asked for.
//
// A summary depends on the image alone, not on which functions were looked at before, so the
// result is the same for any number of threads. Recursion is cut off by depth for that reason.
#pragma once

#include "unwinders/analysis/solver/workspace.h"

#include <mutex>

namespace clew {

/// What a quick look at a callee found.
struct Probe {
  Summary summary;
  /// The callees that must return for the return that was found to be reached.
  llvm::SmallVector<CodeAddress, 4> reliesOn;
};

/// Thread-safe, given a workspace for each thread.
class Summaries {
public:
  /// `starts` are the function starts that the file itself gives, sorted.
  Summaries(const Image &image, std::vector<Address> starts)
      : image(image), starts(std::move(starts)) {}

  Summary of(CodeAddress callee, Workspace &workspace);
  RegisterSet sparedBy(CodeAddress callee, Workspace &workspace);
  /// From the start at or before `address` to the next.
  AddressRange neighbourhoodOf(Address address) const;

private:
  class ProbeSurroundings;

  Summary at(CodeAddress callee, int depth, Workspace &workspace);
  const Probe &probe(CodeAddress callee, int depth, Workspace &workspace);
  std::optional<Summary> asHelper(CodeAddress callee, Decoder &decoder) const;

  const Image &image;
  const std::vector<Address> starts;
  std::mutex mutex;
  llvm::DenseMap<std::pair<Address, int>, const Probe *> probes;
  std::deque<Probe> results;
};

} // namespace clew
