// Works out how much each unknown callee pops, where any callee may pop its arguments.
//
// A first pass over a function gives the stack pointer a new base after each such call. Where paths
// meet, and where they leave, two bases are then a known distance apart. That settles most calls.
// Where it leaves a choice, as when two calls follow each other, the code round the calls decides.
#pragma once

#include "unwinders/analysis/solver/assumptions.h"
#include "unwinders/analysis/solver/flow_graph.h"

#include <map>
#include <set>

namespace clew {

class PopSolver {
public:
  PopSolver(const FlowGraph &graph, Decoder &decoder, const Architecture &abi)
      : graph(graph), decoder(decoder), abi(abi) {}

  /// These see each instruction with the state before it, and after it.
  void visit(NodeId id, const State &state);
  void leave(NodeId id, const State &state);
  /// Notes a call, or a trap, and returns the stack pointer after it. Calls with the same
  /// `callee`, unless that is zero, pop alike.
  Value addCall(NodeId id, Address callee, const State &state);
  /// Notes that two stack addresses are the same; or probably so, if not `isCertain`.
  void equate(const Value &left, const Value &right, bool isCertain = true);
  /// The stack pointer before an instruction that was visited.
  const Value &topAt(NodeId id) const { return visits[id].top; }

  /// Whether a stack address counts from the base that a call left.
  bool isOpen(const Value &address) const {
    return address.is(Value::Kind::Fresh) && openBases.contains(address.tag());
  }
  /// Whether the pass differed from an ordinary one.
  bool isNeeded() const { return !calls.empty() || !equations.empty(); }

  /// What each call pops, by its address.
  Assumptions::Pops solve();

private:
  struct Visit {
    Value top;
    std::int64_t rise = 0;
    /// Whether it pushes a callee-saved register for the first time.
    bool isSave = false;
  };
  struct Call {
    Value before;
    /// The latest slot of a saved register, which no callee pops.
    Value ceiling;
    Address callee = 0;
    std::int64_t guess = 0;
    /// What it costs to depart from the guess.
    unsigned weight = 0;
    bool isTrap = false;
    bool mayBeDropped = false;
    Call *earlierPopper = nullptr;
  };
  struct Equation {
    Value left, right;
    bool isCertain;
  };
  struct Arguments;
  class Search;

  bool isInEpilogue(CodeAddress at) const;
  std::int64_t adjustmentAfter(NodeId call) const;
  void guessCall(NodeId id, Call &call, Arguments &now) const;
  void guess();

  const FlowGraph &graph;
  Decoder &decoder;
  const Architecture &abi;
  std::vector<Visit> visits;
  std::map<NodeId, Call> calls;
  std::set<std::int32_t> openBases;
  std::vector<Equation> equations;
};

} // namespace clew
