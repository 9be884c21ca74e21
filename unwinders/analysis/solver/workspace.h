// What one thread keeps from each function to the next.
#pragma once

#include "unwinders/analysis/solver/flow_graph.h"

#include <deque>
#include <unordered_set>

namespace clew {

class Workspace {
public:
  explicit Workspace(const Image &image) : decoder(image) {}

  /// Most functions have the same few rules. The result lives as long as the workspace.
  const Rule *intern(const Rule &rule) { return &*rules.insert(rule).first; }

  struct GiveBack {
    Workspace *owner;
    void operator()(FlowGraph *graph) const {
      graph->clear();
      owner->idle.push_back(graph);
    }
  };
  using Graph = std::unique_ptr<FlowGraph, GiveBack>;

  /// An empty graph that still has the memory of an earlier function.
  Graph lendGraph() {
    return {idle.empty() ? &graphs.emplace_back(decoder) : idle.pop_back_val(), {this}};
  }

  Decoder decoder;

private:
  std::unordered_set<Rule, RuleHash> rules;
  std::deque<FlowGraph> graphs;
  llvm::SmallVector<FlowGraph *> idle;
};

} // namespace clew
