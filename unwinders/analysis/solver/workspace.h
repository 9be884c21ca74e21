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
  const Rule *intern(const Rule &rule) {
    const Rule *&known = recent[RuleHash()(rule) * 0x9e3779b97f4a7c15ULL >> (64 - recentBits)];
    if (!known || *known != rule)
      known = &*rules.insert(rule).first;
    return known;
  }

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
  /// Room for those of a body, until they are sorted.
  std::vector<Span> spans;

private:
  static constexpr unsigned recentBits = 10;

  std::unordered_set<Rule, RuleHash> rules;
  /// By the top bits of a hash. A search of `rules` would miss the CPU's cache several times.
  std::array<const Rule *, 1 << recentBits> recent{};
  std::deque<FlowGraph> graphs;
  llvm::SmallVector<FlowGraph *> idle;
};

} // namespace clew
