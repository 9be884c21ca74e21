#include "unwinders/analysis/solver/interpreter.h"

#include "unwinders/analysis/machine/rule_reader.h"

namespace clew {

Interpreter::Interpreter(const Problem &problem, const Assumptions &assumptions, Solution &solution,
                         Pass pass)
    : problem(problem), assumptions(assumptions), solution(solution),
      abi(problem.image.architecture), decoder(problem.workspace.decoder),
      surroundings(problem.surroundings), graph(*solution.graph), evidence(solution.evidence),
      machine(problem.image),
      blame(graph, abi, assumptions,
            problem.mayBlame && pass != Pass::Replay ? &solution.suspicions : nullptr),
      pass(pass), until(pass == Pass::Replay ? Until::End : problem.until) {
  machine.registerUse = solution.registerUse;
  machine.savedAgain = solution.savedAgain;
  machine.usedCallersFrame = solution.usedCallersFrame;
}

void Interpreter::walk(NodeId leader, State &state) {
  Predication predication(machine, state);
  const bool isPlainPass = pass != Pass::Stepwise && assumptions.depths.empty();
  const bool isReplay = pass == Pass::Replay;
  const std::int64_t stepsLeft = problem.stepsLeft;
  bool isPlain = isPlainPass;
  Node *node = &graph.nodes[leader];
  for (NodeId id = leader;;) {
    const Instruction &instruction = *node->instruction;
    node->leader = leader;
    if (!isReplay && (++solution.steps > stepsLeft || id >= Problem::maxInstructions)) {
      solution.progress = Solution::Progress::TooLarge;
      return;
    }
    if (isPlain && !instruction.involvesPredicate()) {
      if (isReplay)
        sawInstruction(node->at, instruction, state, nullptr);
      machine.execute(instruction, node->at.address, state);
      if (instruction.control != Control::Next) {
        const bool goesOn = passControl(id, instruction.condition, state);
        if (givesUp() || !goesOn)
          return;
        node = &graph.nodes[id];
      }
    } else {
      if (!visit(id, state, predication))
        return;
      isPlain = isPlainPass && predication.isIdle();
      node = &graph.nodes[id];
    }

    NodeId next = node->next;
    if (next == noNode) {
      const CodeAddress following = node->following();
      if (isFunctionStart(following.address)) {
        predication.merge(following.address);
        return jumpDirectly(id, following, state, true);
      }
      next = reach(id, following, state);
      if (next == noNode)
        return;
      graph.nodes[id].next = next;
    }
    // Falling into the middle of another walk, as after a prefix that a branch skips, is a join.
    node = &graph.nodes[next];
    if (node->block != noNode || node->parent != id) {
      predication.merge(node->at.address);
      return propagate(id, next, state);
    }
    id = next;
  }
}

/// Returns whether the walk goes on.
bool Interpreter::visit(NodeId id, State &state, Predication &predication) {
  const CodeAddress at = graph.nodes[id].at;
  const Instruction &instruction = *graph.nodes[id].instruction;
  if (!assumptions.depths.empty())
    applyDepth(at.address, state);
  const Condition condition = predication.isIdle() && !instruction.involvesPredicate()
                                  ? instruction.condition
                                  : predication.prepare(instruction, at.address);
  sawInstruction(at, instruction, state, predication.alternative());
  const bool goesOn = execute(id, condition, state, predication) || predication.abandon();
  return (instruction.control == Control::Next || !givesUp()) && goesOn;
}

/// Asked after each transfer of control.
inline bool Interpreter::givesUp() {
  if (until == Until::End)
    return false;
  abandonIf(until == Until::FirstDoubt
                ? !solution.suspicions.empty() || evidence.contradictions != 0
                : until >= Until::UnknownEffect && evidence.openJumps != 0);
  return solution.progress == Solution::Progress::Abandoned;
}

bool Interpreter::execute(NodeId id, Condition condition, State &state,
                          Predication & /*predication*/) {
  const Instruction &instruction = *graph.nodes[id].instruction;
  machine.execute(instruction, graph.nodes[id].at.address, state);
  return instruction.control == Control::Next || passControl(id, condition, state);
}

/// The rest of a step, once the effects are applied. Returns whether control falls through.
bool Interpreter::passControl(NodeId id, Condition condition, State &state) {
  // Nodes move when more are added.
  const Node &node = graph.nodes[id];
  const Instruction &instruction = *node.instruction;
  const Address address = node.at.address;
  const auto runDelaySlot = [&](State &each, bool isTaken) {
    if (isTaken)
      sawInstruction(node.atDelaySlot(), *node.delaySlot, each, nullptr);
    machine.execute(*node.delaySlot, node.atDelaySlot().address, each);
  };
  // Most transfers are these, and they need no more of a step.
  if (node.branchesNearby && instruction.delaySlot != DelaySlot::IfTaken &&
      condition != Condition::Always && !machine.learnsFrom(condition, state)) {
    if (node.delaySlot)
      runDelaySlot(state, /*isTaken=*/true);
    propagate(id, node.taken, state);
    return true;
  }
  if (instruction.control == Control::SystemCall)
    return systemCall(state);
  if (instruction.control == Control::Trap) {
    graph.callAt(id).top = state[abi.stackPointer];
    return resume(id, state);
  }
  if (instruction.control == Control::Stop) {
    sawOpenEdge(OpenEdge::Kind::DeadEnd, node.following(), state);
    return false;
  }

  Transfer transfer = finishStep(machine, node, condition, state, runDelaySlot);
  State &taken = transfer.taken ? *transfer.taken : state;
  bool comesBack = false;
  if (transfer.isCall)
    comesBack = call(id, transfer.target, taken);
  else
    jump(id, instruction, transfer.target, taken);
  if (!transfer.taken)
    return comesBack || condition != Condition::Always;
  machine.touchedFrame = true;
  if (comesBack)
    state.join(taken, abi.stackPointer, address);
  return true;
}

NodeId Interpreter::reachNew(NodeId from, CodeAddress target, const State &state) {
  if (problem.isGuess && meetsSettledCode(from, target, state))
    return noNode;
  const bool isStray = problem.isGuess && surroundings.isData(target.address);
  const NodeId id = isStray ? noNode : graph.add(target, from);
  if (id == noNode && !blame.blameStray(from))
    ++evidence.invalid;
  return id;
}

void Interpreter::branch(NodeId from, CodeAddress target, const State &state) {
  NodeId to = graph.nodes[from].taken;
  if (to == noNode || graph.nodes[to].at != target) {
    to = reach(from, target, state);
    graph.nodes[from].taken = to;
    // A branch that falls into the next function comes here for both of its edges.
    graph.nodes[from].branchesNearby = false;
  }
  if (to != noNode)
    propagate(from, to, state);
}

/// Whether a join would lose the frame.
bool Interpreter::areIncompatible(const State &left, const State &right) const {
  if (left.isOutermost || right.isOutermost)
    return false;
  const Register sp = abi.stackPointer;
  if (left[sp] != right[sp]) {
    const auto anchors = [&](Register reg) {
      return left[reg] == right[reg] && machine.isOnStack(left[reg]);
    };
    if (!(left[sp].hasBaseOf(right[sp]) ? abi.framePointers : abi.calleeSaved).any(anchors))
      return true;
  }
  const Value returnAddress = Value::entry(abi.returnAddress);
  if (left[abi.returnAddress] == returnAddress && right[abi.returnAddress] == returnAddress)
    return false;
  return abi.hasLinkRegister() && !left.sharesPlaceOf(returnAddress, right) &&
         (left.holds(returnAddress) || right.holds(returnAddress));
}

bool Interpreter::meetsSettledCode(NodeId from, CodeAddress target, const State &state) {
  const Rule *rule = surroundings.settledRule(target.address);
  if (!rule)
    return false;
  evidence.rejoins = evidence.rejoins.value_or(target.address);
  if (!rule->isPlain() || state.isOutermost || takesRule(*rule, state))
    return true;
  const auto holds = [&](const SavedRegister &saved) {
    return saved.location.kind == Location::Kind::Lost ||
           proves(state, saved.reg, saved.location, abi);
  };
  if (proves(state, rule->cfa, abi) && holds({abi.returnAddress, rule->returnAddress}) &&
      (!problem.keepsRegisters || llvm::all_of(rule->saved, holds))) {
    ++evidence.confirmations;
    return true;
  }
  const Value &top = state[abi.stackPointer];
  if (blame.blameFallingIn(from) ||
      (*rule == Rule::atEntry(abi) && blame.blameExit(from, top, false)))
    return true;
  ++evidence.clashes;
  const bool isMeasurable = rule->cfa.base == abi.stackPointer && !rule->cfa.isIndirect &&
                            top.isEntryOf(abi.stackPointer);
  contradict(isMeasurable ? std::optional(top.offset + rule->cfa.offset - abi.pushedByCall)
                          : std::nullopt);
  return true;
}

void Interpreter::contradict(std::optional<std::int64_t> stackError) {
  if (evidence.contradictions++ == 0)
    evidence.stackError = stackError;
}

void Interpreter::applyDepth(Address address, State &state) {
  const auto found = assumptions.depths.find(address);
  const Depth *depth = found == assumptions.depths.end() ? nullptr : &found->second;
  const bool varies = depth && depth->counter != noRegister;
  if (depth && !varies)
    state.registers[abi.stackPointer] = Value::entry(abi.stackPointer, depth->offset);
  sawDepth(varies ? depth : nullptr);
}

void Interpreter::absorbLiterals() {
  for (const AddressRange &range : std::exchange(machine.literals, {})) {
    bool isNew = false;
    for (Address address = range.start & ~Address{1}; address < range.end; address += 2)
      isNew |= solution.dataAddresses.insert(address).second;
    if (isNew)
      solution.data.push_back(range);
  }
}

bool Interpreter::isData(Address address) {
  if (!machine.literals.empty())
    absorbLiterals();
  return solution.dataAddresses.contains(address) || surroundings.isData(address);
}

} // namespace clew
