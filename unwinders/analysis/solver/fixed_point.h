// The pass that joins the states of all paths, and walks again whatever a join has changed.
#pragma once

#include "unwinders/analysis/solver/interpreter.h"

namespace clew {

class FixedPoint : public Interpreter {
public:
  /// `solution` has an empty graph.
  FixedPoint(const Problem &problem, const Assumptions &assumptions, Solution &solution,
             Pass pass = Pass::Plain)
      : Interpreter(problem, assumptions, solution, pass) {}

  void run();

protected:
  void propagate(NodeId from, NodeId to, const State &state) override;

private:
  bool hangsOnSlot(const State &state) const;
  bool losesStackInLoop(const State &arriving, const Block &head) const;
  bool isCountedLoop(NodeId from, const State &arriving, const Block &head) const;
};

} // namespace clew
