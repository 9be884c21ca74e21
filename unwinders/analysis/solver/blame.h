// Falling through a call is weaker evidence than a branch. When a function's states contradict
// each other, this finds the call or the table entry that was misjudged:
//
//        test %eax, %eax; je 1f
//        push %rax; call *%rbx      <- it never returns, but nothing says so
//     1: ret                        <- reached with two depths of the stack
#pragma once

#include "unwinders/analysis/solver/assumptions.h"
#include "unwinders/analysis/solver/flow_graph.h"

namespace clew {

/// Each `blame` function returns whether it found a suspect.
class Blame {
public:
  /// With no list to add to, nothing is blamed.
  Blame(const FlowGraph &graph, const Architecture &abi, const Assumptions &assumptions,
        std::vector<Suspicion> *suspicions)
      : graph(graph), abi(abi), assumptions(assumptions), suspicions(suspicions) {}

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

private:
  using Calls = llvm::SmallVector<NodeId, 8>;
  using Confidence = Suspicion::Confidence;
  using Fault = Suspicion::Fault;
  using Symptom = Suspicion::Symptom;

  /// Notes what went wrong where. False if no search is to be made.
  bool begin(Symptom seen, NodeId at);
  /// The calls on the path that first reached `last`, latest first, back to but without `stop`.
  Calls callsBefore(NodeId last, NodeId stop = noNode, unsigned maxSteps = UINT_MAX) const;
  NodeId callFallingInto(NodeId last) const;
  bool blamePop(const Calls &calls, std::int64_t missing);
  bool blameTable(NodeId last, NodeId stop = noNode);
  bool blameLikeliest(const Calls &calls);
  bool suspect(Confidence confidence, NodeId call, Assumptions::Pop pop = {});

  const FlowGraph &graph;
  const Architecture &abi;
  const Assumptions &assumptions;
  std::vector<Suspicion> *suspicions;
  Symptom symptom = Symptom::Join;
  Address where = 0;
};

} // namespace clew
