// Writes the account that `clew explain --trace` prints.
#pragma once

#include "unwinders/analysis/recover.h"
#include "unwinders/analysis/solver/solver.h"

namespace clew {

/// One reading of some code. It is a RevisionLog.
class TracedReading {
public:
  explicit TracedReading(Trace *trace) : trace(trace) {}

  void operator()(const std::string &clause, Address first, Address second);
  /// Adds it to the trace, if it bears on the address.
  void finish(const Problem &problem, const Body &body) const;

private:
  Trace *trace;
  std::vector<std::string> revisions;
};

} // namespace clew
