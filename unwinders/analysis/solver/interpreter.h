// What the passes of solver.h have in common: the walk along straight code, and the meaning of each
// call and jump. A pass says what becomes of a state that reaches the start of a block.
#pragma once

#include "unwinders/analysis/machine/predication.h"
#include "unwinders/analysis/solver/blame.h"
#include "unwinders/analysis/solver/solver.h"

namespace clew {

class Interpreter {
public:
  Interpreter(const Interpreter &) = delete;
  Interpreter &operator=(const Interpreter &) = delete;
  virtual ~Interpreter() = default;

protected:
  enum class Pass : std::uint8_t {
    /// Only edges are of interest.
    Plain,
    /// Each instruction goes through `execute`.
    Stepwise,
    /// The graph is complete and its states are settled. Each instruction goes to `sawInstruction`.
    Replay,
  };

  /// What a call is about to do.
  struct Call {
    const CallSite &site;
    /// The site's, as the assumptions amend it.
    Summary summary;
    /// The scratch registers that hold the return address.
    RegisterSet links;
  };

  Interpreter(const Problem &problem, const Assumptions &assumptions, Solution &solution,
              Pass pass);

  /// Control goes from `from` to `to`, which starts a block or is about to.
  virtual void propagate(NodeId from, NodeId to, const State &state) = 0;
  /// Returns whether control falls through.
  virtual bool execute(NodeId id, Condition condition, State &state, Predication &predication);
  /// The node at a target that no edge from `from` has reached before, or noNode if there is none.
  virtual NodeId reachNew(NodeId from, CodeAddress target, const State &state);
  /// These return whether the pass has dealt with a jump, and with an edge into settled code.
  virtual bool takesJump(NodeId /*id*/, const Instruction & /*jump*/, const Value & /*target*/,
                         const State & /*state*/) {
    return false;
  }
  virtual bool takesRule(const Rule & /*rule*/, const State & /*state*/) { return false; }

  // What a pass may take note of. `alternative` is the other state that a predicate leaves open.
  virtual void sawInstruction(CodeAddress /*at*/, const Instruction & /*instruction*/,
                              const State & /*state*/, const State * /*alternative*/) {}
  virtual void sawDepth(const Depth * /*varying*/) {}
  /// Before the callee has changed anything, and after.
  virtual void sawCall(const Call & /*call*/, const State & /*state*/) {}
  virtual void sawCallee(const Call & /*call*/, const State & /*state*/) {}
  /// `basis` is that of the stack pointer after a call whose callee's pops were not known.
  virtual void sawPop(Basis /*basis*/) {}
  virtual void sawDirectJump(CodeAddress /*target*/, const State & /*state*/) {}
  /// `state` is null if the callee does not take over the frame, as when it starts a thread.
  virtual void sawTailCall(std::optional<CodeAddress> /*callee*/, const State * /*state*/) {}
  virtual void sawOpenEdge(OpenEdge::Kind /*kind*/, CodeAddress /*next*/, const State & /*state*/) {
  }

  // interpreter.cpp: the walk and the edges.
  /// Goes from `leader` to the end of its straight code.
  void walk(NodeId leader, State &state);
  bool isDone() const { return solution.isCutShort(problem); }
  bool isFunctionStart(Address address) const {
    return (address <= problem.neighbourhood.start || address >= problem.neighbourhood.end) &&
           surroundings.isFunctionStart(address);
  }
  bool areIncompatible(const State &left, const State &right) const;
  bool meetsSettledCode(NodeId from, CodeAddress target, const State &state);
  void absorbLiterals();
  bool isData(Address address);
  // interpreter_calls.cpp: calls, traps and system calls.
  Summary summaryOfImport(const Value &import);
  // interpreter_jumps.cpp: jumps and returns.
  bool restoresRegisters(const State &state) const;
  // interpreter_tables.cpp: jump tables.
  AddressRange nextEntry(const Switch &site) const;
  bool extendOpenTables();

  const Problem &problem;
  const Assumptions &assumptions;
  Solution &solution;
  const Architecture &abi;
  Decoder &decoder;
  Surroundings &surroundings;
  FlowGraph &graph;
  Evidence &evidence;
  Machine machine;
  Blame blame;

private:
  using Until = Problem::Until;

  bool visit(NodeId id, State &state, Predication &predication);
  bool passControl(NodeId id, Condition condition, State &state);
  void abandonIf(bool isHopeless) {
    if (isHopeless && solution.progress == Solution::Progress::Complete)
      solution.progress = Solution::Progress::Abandoned;
  }
  bool givesUp();
  /// The node at `target`, or noNode if the analysis ends there.
  [[gnu::always_inline]] NodeId reach(NodeId from, CodeAddress target, const State &state) {
    const NodeId id = problem.isGuess || pass == Pass::Replay ? noNode : graph.add(target, from);
    return id != noNode ? id : reachNew(from, target, state);
  }
  void branch(NodeId from, CodeAddress target, const State &state);
  void contradict(std::optional<std::int64_t> stackError);
  void applyDepth(Address address, State &state);

  bool call(NodeId id, const Value &target, State &state);
  CallSite &describeCall(NodeId id, std::optional<CodeAddress> callee, const Value &target,
                         const Value &top);
  bool callInline(NodeId id, CodeAddress callee, State &state);
  void popArguments(NodeId id, const Call &call, State &state);
  bool resume(NodeId id, const State &state);
  bool systemCall(State &state);
  RegisterSet scratchCopiesOfLink(const State &state) const;
  bool keepsFrameInScratch(const State &state) const;

  std::optional<CodeAddress> destination(const Node &node, ModeSwitch modeSwitch,
                                         const Value &target) const;
  void jump(NodeId id, const Instruction &instruction, const Value &target, const State &state);
  void jumpDirectly(NodeId id, CodeAddress target, const State &state, bool isConditional);
  void jumpToImport(NodeId id, const Value &import, const State &state);
  void jumpAnywhere(NodeId id, bool isReturn, const State &state);
  void leave(NodeId id, const State &state);

  void jumpThroughTable(NodeId id, const Value &table, const State &state);
  std::optional<CodeAddress> nextTarget(const Node &node, const Switch &site) const;
  bool continuesTable(const Node &node, const Switch &site, CodeAddress target);
  bool readEntry(NodeId id, Switch &site);

  const Pass pass;
  const Until until;
};

} // namespace clew
