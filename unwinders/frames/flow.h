// The frame analysis: abstract interpretation of all the code that can be reached from one start,
// to a fixed point. The control-flow graph is found on the way, since indirect jumps and calls
// need values.
#pragma once

#include "unwinders/frames/corrections.h"
#include "unwinders/frames/unroller.h"
#include "unwinders/frames/workbench.h"

#include <map>

namespace clew {

class PopSolver;
class Predication;

/// What a quick look at a callee found.
struct Probe {
  Summary summary;
  /// The callees that must return for the return that was found to be reached.
  llvm::SmallVector<CodeAddress, 4> reliesOn;
};

/// Good for one call of any of its functions.
class Flow {
public:
  /// A function of more instructions is refused.
  static constexpr unsigned maxInstructions = 2'000'000;

  Flow(const Image &image, Workbench &bench, Surroundings &surroundings, Origin origin);
  Flow(const Flow &) = delete;
  Flow &operator=(const Flow &) = delete;
  ~Flow() { bench.takeGraphBack(); }

  /// For a start that is known to be one.
  Body analyse(const Inspector &inspector);
  /// For a start that is a guess. It stops at settled code, and checks itself against it.
  Body attempt(const Inspector &inspector);
  /// The same for a guess that is often wrong. At the first doubt it gives up, with an empty body.
  Body attemptHastily(const Inspector &inspector);
  /// Goes only as far as it must to learn whether and how the function returns.
  Probe probe();
  /// The scratch registers that the function and its callees leave alone.
  RegisterSet spared();

private:
  enum class Purpose : std::uint8_t { Analyse, Attempt, Probe, Survey };

  /// A jump with more targets than one.
  struct Switch {
    std::vector<NodeId> targets;
    llvm::DenseSet<Address> seen;
    Value table;
    State state;
    /// How many entries of `table` were taken, and whether there may be more.
    unsigned entriesRead = 0;
    bool isOpen = false;
    bool leavesFunction = false;
  };

  // flow.cpp: the fixed point and the edges.
  void solve();
  void solveOnce();
  void record(const Inspector &inspector);
  bool isDone() const;
  void walk(const Block &block) {
    State state = block.state;
    walk(block.leader, state);
  }
  void walk(NodeId leader, State &state);
  bool visit(NodeId id, State &state, Predication &predication);
  bool step(NodeId id, Condition condition, State &state);
  bool passControl(NodeId id, Condition condition, State &state);
  bool givesUp();
  void runDelaySlot(NodeId id, State &state, bool isRecorded) {
    if (const Node &node = graph.nodes[id]; node.delaySlot)
      runDelaySlot(node, state, isRecorded);
  }
  void runDelaySlot(const Node &node, State &state, bool isRecorded);
  /// The node at `target`, or noNode if the analysis ends there.
  [[gnu::always_inline]] NodeId reach(NodeId from, CodeAddress target, const State &state) {
    const NodeId id = purpose == Purpose::Attempt || recorder ? noNode : graph.add(target, from);
    return id != noNode ? id : reachWarily(from, target, state);
  }
  NodeId reachWarily(NodeId from, CodeAddress target, const State &state);
  void branch(NodeId from, CodeAddress target, const State &state);
  void propagate(NodeId from, NodeId to, const State &state);
  bool hangsOnSlot(const State &state) const;
  bool losesStackInLoop(const State &arriving, const Block &head) const;
  bool areIncompatible(const State &left, const State &right) const;
  bool meetsSettledCode(NodeId from, CodeAddress target, const State &state);
  void contradict(std::optional<std::int64_t> stackError);
  void absorbLiterals();
  bool isData(Address address);
  bool isFunctionStart(Address address) const {
    return (address <= neighbourhood.start || address >= neighbourhood.end) &&
           surroundings.isFunctionStart(address);
  }

  // flow_calls.cpp: calls, traps and system calls.
  bool call(NodeId id, const Value &target, State &state);
  bool callInline(NodeId id, CodeAddress callee, State &state);
  bool resume(NodeId id, const State &state);
  void noteDeadEnd(CodeAddress next, const State &state);
  bool systemCall(State &state);
  Summary summaryOfImport(const Value &import);
  RegisterSet scratchCopiesOfLink(const State &state) const;
  bool keepsFrameInScratch(const State &state) const;
  void noteArgument(const State &state);

  // flow_jumps.cpp: jumps, returns and tables.
  std::optional<CodeAddress> destination(const Node &node, ModeSwitch modeSwitch,
                                         const Value &target) const;
  void jump(NodeId id, const Instruction &instruction, const Value &target, const State &state);
  void jumpDirectly(NodeId id, CodeAddress target, const State &state, bool isConditional);
  void jumpToImport(NodeId id, const Value &import, const State &state);
  void jumpAnywhere(NodeId id, bool isReturn, const State &state);
  void leave(NodeId id, const State &state);
  void tailCall(NodeId id, CodeAddress callee, const State &state);
  void jumpThroughTable(NodeId id, const Value &table, const State &state);
  std::optional<CodeAddress> nextTarget(const Node &node, const Switch &site) const;
  AddressRange nextEntry(const Switch &site) const;
  bool continuesTable(const Node &node, const Switch &site, CodeAddress target);
  bool readEntry(NodeId id, Switch &site);
  bool extendOpenTables();
  bool restoresRegisters(const State &state) const;

  // flow_pops.cpp: the pass that learns what unknown callees pop.
  bool solvePops();
  bool stepForPops(NodeId id, Condition condition, State &state);
  bool equateAtJoin(const State &arriving, Block &block);
  bool equateAtExit(NodeId id, const Instruction &instruction, const Value &target,
                    const State &state);
  bool equateWithRule(const Rule &rule, const State &state);

  // flow_loops.cpp: the pass that counts the rounds of loops that move the stack pointer.
  bool isCountedLoop(NodeId from, const State &arriving, const Block &head) const;
  bool unrollLoops();
  bool stepUnrolled(NodeId id, Condition condition, State &state, Predication &predication);
  void applyDepth(Address address, State &state);

  const Architecture &abi;
  Workbench &bench;
  Decoder &decoder;
  Surroundings &surroundings;
  const Origin origin;
  const AddressRange neighbourhood;
  const bool keepsRegisters;
  Purpose purpose = Purpose::Analyse;

  Machine machine;
  FlowGraph &graph;
  Corrections corrections;
  std::map<NodeId, Switch> switches;
  /// Every even address in data that this function reads from among the code.
  llvm::DenseSet<Address> data;
  std::uint64_t steps = 0;
  bool isTooLarge = false;
  bool isHasty = false;
  /// Set once it is clear that the answer is no.
  bool isAbandoned = false;
  /// Whether a return found the stack pointer lost, and whether that is being looked into.
  bool hasLostStack = false;
  bool looksForFrameSize = false;
  /// Whether a loop is worth unrolling, whether that was tried, and what it found.
  bool hasCountedLoop = false;
  bool hasUnrolled = false;
  Depths depths;

  /// The first proper return, and what all ways out say of the function.
  NodeId firstReturn = noNode;
  std::optional<Summary> outcome;
  bool popsCallersFrame = false;

  Body body;
  /// Set for the last pass, in which no state changes any more.
  Recorder *recorder = nullptr;
  /// Set for a first pass in which unknown callees leave the stack pointer open.
  PopSolver *popSolver = nullptr;
  Unroller *unroller = nullptr;
};

} // namespace clew
