// Falling through a call is weaker evidence than a branch. When a function's states contradict
// each other, this finds the call or the table entry that was misjudged, so that the next attempt
// can do better.
#pragma once

#include "unwinders/frames/flow_graph.h"

#include <llvm/ADT/DenseSet.h>

namespace clew {

/// Each `blame` function returns whether it found a suspect.
class Corrections {
public:
  Corrections(const FlowGraph &graph, const Architecture &abi) : graph(graph), abi(abi) {}

  bool neverReturns(Address call) const { return dead.contains(call); }
  /// Whether the caller relies on the callee to leave the return address in a scratch register.
  bool sparesLink(Address call) const { return sparing.contains(call) && !neverReturns(call); }
  bool alignsCalls() const { return !isUnaligned; }
  unsigned extraPop(Address call) const { return pops.lookup(call); }
  void assumePops(llvm::DenseMap<Address, unsigned> solved) { pops = std::move(solved); }

  bool isPastTable(Address entry) const { return foreignEntries.contains(entry); }

  /// The edge from `from` brings `arriving` to `join`, whose state is incompatible.
  bool blameJoin(NodeId from, const State &arriving, const Block &join);
  /// For `last` running into code whose rule disagrees.
  bool blameFallingIn(NodeId last);
  /// `exit` leaves the function as a return or a tail call would, but with the stack pointer at
  /// `top` and not where it was on entry. `isCertain` is whether it must be a way out.
  bool blameExit(NodeId exit, const Value &top, bool isCertain);
  /// What follows `last` is not code.
  bool blameStray(NodeId last);

  /// Checks that the function aligns its calls, if what a callee pops was inferred from that.
  void checkAlignment();

  /// Acts on the best-founded suspicions. Returns whether anything changed.
  bool apply();
  bool hasSuspicions() const { return !suspicions.empty(); }
  void forgetSuspicions() { suspicions.clear(); }
  /// From now on nothing is blamed.
  void giveUp() { hasGivenUp = true; }

private:
  using Calls = llvm::SmallVector<NodeId, 8>;
  enum class Confidence : std::uint8_t { Sure, Likely, Guess };
  enum class Fault : std::uint8_t { NeverReturns, Pops, SparesLink, PastTable, Unaligned };
  struct Suspicion {
    Confidence confidence;
    Fault fault;
    Address culprit = 0;
    unsigned pops = 0;
  };

  /// The calls on the path that first reached `last`, latest first, back to but without `stop`.
  Calls callsBefore(NodeId last, NodeId stop = noNode, unsigned maxSteps = UINT_MAX) const;
  NodeId callFallingInto(NodeId last) const;
  bool blamePop(const Calls &calls, std::int64_t missing);
  bool blameTable(NodeId last, NodeId stop = noNode);
  bool blameLikeliest(const Calls &calls);
  bool suspect(Confidence confidence, NodeId call, unsigned popped = 0);
  bool isSpent() const;

  const FlowGraph &graph;
  const Architecture &abi;
  llvm::DenseSet<Address> dead;
  llvm::DenseSet<Address> sparing;
  llvm::DenseMap<Address, unsigned> pops;
  llvm::DenseSet<Address> foreignEntries;
  std::vector<Suspicion> suspicions;
  bool isUnaligned = false;
  bool hasGivenUp = false;
};

} // namespace clew
