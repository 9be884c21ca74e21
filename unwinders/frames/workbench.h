// What one thread keeps from each function to the next.
#pragma once

#include "unwinders/frames/flow_graph.h"

#include <deque>
#include <unordered_set>

namespace clew {

class Workbench {
public:
  explicit Workbench(const Image &image) : decoder(image) {}

  /// Most functions have the same few rules. The result lives as long as the workbench.
  const Rule *intern(const Rule &rule) { return &*rules.insert(rule).first; }

  /// A graph that still has the memory of an earlier function. The last lent is the first back.
  FlowGraph &lendGraph() {
    if (graphsLent == graphs.size())
      graphs.emplace_back(decoder);
    return graphs[graphsLent++];
  }
  void takeGraphBack() { graphs[--graphsLent].clear(); }

  Decoder decoder;

private:
  std::unordered_set<Rule, RuleHash> rules;
  std::deque<FlowGraph> graphs;
  std::size_t graphsLent = 0;
};

} // namespace clew
