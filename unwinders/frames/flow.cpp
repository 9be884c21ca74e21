#include "unwinders/frames/flow.h"

#include "unwinders/frames/predication.h"
#include "unwinders/frames/rule_reader.h"

namespace clew {
namespace {

constexpr unsigned maxAttempts = 24;
/// The target of a far jump is probed as a callee, and no correction will make it one.
constexpr unsigned maxProbeAttempts = 6;
/// Bounds the time spent on one function, over all attempts.
constexpr std::uint64_t maxSteps = 20ULL * Flow::maxInstructions;

} // namespace

Flow::Flow(const Image &image, Workbench &bench, Surroundings &surroundings, Origin origin)
    : abi(image.architecture), bench(bench), decoder(bench.decoder), surroundings(surroundings),
      origin(std::move(origin)),
      neighbourhood(surroundings.neighbourhoodOf(this->origin.address.address)),
      keepsRegisters(surroundings.keepsRegisters(this->origin.address.address)), machine(image),
      graph(bench.lendGraph()), corrections(graph, abi) {}

Body Flow::analyse(const Inspector &inspector) {
  solve();
  record(inspector);
  return std::move(body);
}

Body Flow::attempt(const Inspector &inspector) {
  purpose = Purpose::Attempt;
  return analyse(inspector);
}

Body Flow::attemptHastily(const Inspector &inspector) {
  purpose = Purpose::Attempt;
  isHasty = true;
  solve();
  if (isDone())
    return {};
  record(inspector);
  return std::move(body);
}

Probe Flow::probe() {
  purpose = Purpose::Probe;
  solve();
  Probe result;
  if (outcome)
    result.summary = *outcome;
  // A loop that lowers the stack pointer seems to pop too much, until its later rounds are seen.
  else if (popsCallersFrame && (machine.usedCallersFrame || !hasLostStack))
    result.summary.kind = Summary::Kind::Jump;
  else if (body.evidence.isConsistent() && !isTooLarge)
    result.summary.kind = Summary::Kind::NeverReturns;

  for (NodeId id = firstReturn; id != noNode; id = graph.nodes[id].parent)
    if (const CallSite *site = graph.findCall(id); site && site->callee)
      result.reliesOn.push_back(*site->callee);
  return result;
}

RegisterSet Flow::spared() {
  purpose = Purpose::Survey;
  solve();
  if (isDone() || body.evidence.openJumps != 0 || !body.evidence.isConsistent())
    return {};
  RegisterSet result = machine.scratch - machine.habits.written - RegisterSet{abi.returnAddress};
  for (const CallSite &site : graph.calls)
    result = result & site.summary.spares;
  return result;
}

void Flow::solve() {
  for (unsigned attempts = 1;; ++attempts) {
    if (attempts == (purpose == Purpose::Probe ? maxProbeAttempts : maxAttempts))
      corrections.giveUp();
    if (solvePops())
      solveOnce();
    const auto isWorthLooking = [&] {
      return hasLostStack && purpose <= Purpose::Attempt && !std::exchange(looksForFrameSize, true);
    };
    if (isTooLarge || isAbandoned || !(unrollLoops() || corrections.apply() || isWorthLooking()))
      return;
  }
}

bool Flow::isDone() const {
  return isTooLarge || isAbandoned || (purpose == Purpose::Probe && firstReturn != noNode);
}

void Flow::solveOnce() {
  graph.clear();
  switches.clear();
  data.clear();
  body = {.start = origin.address};
  firstReturn = noNode;
  outcome.reset();
  hasLostStack = popsCallersFrame = machine.usedCallersFrame = false;
  machine.habits = origin.habits;
  // Where calls leave the stack pointer in doubt, a frame pointer is the surer base.
  if (abi.calleesPopArguments)
    machine.habits.frameRegister = *abi.framePointers.begin();
  machine.literals.clear();

  const NodeId first = graph.add(origin.address, noNode);
  if (first == noNode) {
    ++body.evidence.invalid;
    return;
  }
  graph.addBlock(first, noNode, origin.state);
  do {
    for (Block *block = graph.dequeue(); block && !isDone(); block = graph.dequeue())
      if (!block->isProvisional)
        walk(*block);
  } while (!isDone() && extendOpenTables());

  corrections.checkAlignment();
  // A literal pool may be run into before the load that shows it to be one.
  absorbLiterals();
  for (const AddressRange &range : body.data)
    if (const NodeId id = graph.find(range.start); id != noNode)
      corrections.blameStray(graph.nodes[id].parent);
}

void Flow::record(const Inspector &inspector) {
  if (graph.nodes.empty())
    return;
  if (isTooLarge) {
    body = {.start = origin.address,
            .rules = {bench.intern(Rule::unknownBecause(Reason::TooLarge))}};
    body.spans.push_back({.range = {origin.address.address, neighbourhood.end}});
    return;
  }
  corrections.giveUp();
  // Code that was not reached may write any register that the function saves.
  machine.habits.written.insert(abi.returnAddress);
  if (body.evidence.openJumps != 0)
    machine.habits.written = machine.habits.written | abi.calleeSaved;
  body.evidence = {};
  std::vector<Address> references;
  references.reserve(graph.calls.size());
  body.callees.reserve(graph.calls.size());
  body.spans.reserve(graph.blocks.size() + 2 * abi.registers.size());
  machine.references = &references;
  Recorder active(machine, bench, inspector, body);
  recorder = &active;
  // In order of discovery, each block follows the one that it takes its provenance from.
  std::vector<Block *> blocks = graph.blocks;
  std::ranges::sort(blocks, {}, &Block::leader);
  for (Block *block : blocks) {
    const NodeId parent = graph.nodes[block->leader].parent;
    active.enter(block->provenance, parent == noNode ? 0 : graph.nodes[parent].at.address);
    // No later block looks back at this one, so its state can be used up.
    walk(block->leader, block->state);
  }
  active.finish();
  body.evidence.savesAgain = machine.savedAgain & abi.calleeSaved;
  body.evidence.losesRegisters &= keepsRegisters;
  if (graph.calls.empty())
    body.spares = machine.scratch - machine.habits.written;
  recorder = nullptr;
  machine.references = nullptr;

  for (const auto &[id, site] : switches) {
    if (!site.table.is(Value::Kind::TableEntry) || site.entriesRead == 0)
      continue;
    body.tables.push_back(machine.arithmetic.toAddress(site.table.offset));
    if (!site.table.hasExactCount())
      body.guessedTables.push_back({body.tables.back(), nextEntry(site).start});
  }
  for (const Address reference : references)
    if (const CodeAddress pointer = abi.codeAddress(reference);
        machine.image.isCode(pointer.address))
      body.pointers.push_back(pointer);
}

void Flow::walk(NodeId leader, State &state) {
  Predication predication(machine, state);
  const bool isPlainPass = !popSolver && !unroller && depths.empty();
  bool isPlain = isPlainPass;
  for (NodeId id = leader;;) {
    Node *node = &graph.nodes[id];
    const Instruction &instruction = *node->instruction;
    node->leader = leader;
    if (recorder) {
      if (instruction.isUnusual && purpose == Purpose::Attempt)
        ++body.evidence.unusual;
    } else if (++steps > maxSteps || id >= maxInstructions) {
      isTooLarge = true;
      return;
    }
    if (isPlain && !instruction.involvesPredicate()) {
      if (recorder)
        recorder->instruction(node->at, instruction.size, state);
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
    if (const Node &reached = graph.nodes[next]; reached.block != noNode || reached.parent != id) {
      predication.merge(reached.at.address);
      return propagate(id, next, state);
    }
    id = next;
  }
}

/// Returns whether the walk goes on.
bool Flow::visit(NodeId id, State &state, Predication &predication) {
  const CodeAddress at = graph.nodes[id].at;
  const Instruction &instruction = *graph.nodes[id].instruction;
  if (!depths.empty())
    applyDepth(at.address, state);
  const Condition condition = predication.isIdle() && !instruction.involvesPredicate()
                                  ? instruction.condition
                                  : predication.prepare(instruction, at.address);
  if (recorder)
    recorder->instruction(at, instruction.size, state, predication.alternative());
  const bool goesOn = (unroller    ? stepUnrolled(id, condition, state, predication)
                       : popSolver ? stepForPops(id, condition, state)
                                   : step(id, condition, state)) ||
                      predication.abandon();
  return !(instruction.control == Control::Next ? isAbandoned : givesUp()) && goesOn;
}

/// Asked after each transfer of control.
inline bool Flow::givesUp() {
  if (purpose != Purpose::Analyse && !recorder)
    isAbandoned |= isHasty ? corrections.hasSuspicions() || body.evidence.contradictions != 0
                           : purpose == Purpose::Survey && body.evidence.openJumps != 0;
  return isAbandoned;
}

/// Returns whether control falls through.
bool Flow::step(NodeId id, Condition condition, State &state) {
  const Instruction &instruction = *graph.nodes[id].instruction;
  machine.execute(instruction, graph.nodes[id].at.address, state);
  return instruction.control == Control::Next || passControl(id, condition, state);
}

/// The rest of a step, once the effects are applied.
bool Flow::passControl(NodeId id, Condition condition, State &state) {
  const Node &node = graph.nodes[id];
  const Instruction &instruction = *node.instruction;
  // Most conditions tell nothing, and then one state serves both ways.
  const bool isPlainBranch =
      condition != Condition::Always && instruction.control == Control::Jump &&
      instruction.delaySlot != DelaySlot::IfTaken && !machine.learnsFrom(condition, state);
  if (isPlainBranch && node.branchesNearby) {
    runDelaySlot(id, state, true);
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
    noteDeadEnd(graph.nodes[id].following(), state);
    return false;
  }

  const Value target = machine.evaluate(instruction.target, state);
  const auto transfer = [&](State &taken) {
    // Before `blx`, ARM called by setting the link register and jumping.
    const bool isLinkedByHand =
        abi.hasLinkRegister() && instruction.control == Control::Jump &&
        taken[abi.returnAddress] ==
            machine.arithmetic.constant(graph.nodes[id].following().address);
    if (instruction.control == Control::Call || isLinkedByHand)
      return call(id, target, taken);
    runDelaySlot(id, taken, true);
    jump(id, instruction, target, taken);
    return false;
  };
  if (condition == Condition::Always)
    return transfer(state);

  if (isPlainBranch) {
    runDelaySlot(id, state, true);
    jump(id, instruction, target, state);
    return true;
  }
  State taken = state;
  machine.assume(condition, taken);
  const bool comesBack = transfer(taken);
  machine.assume(opposite(condition), state);
  if (instruction.delaySlot == DelaySlot::Always)
    runDelaySlot(id, state, false);
  if (comesBack)
    state.join(taken, abi.stackPointer, graph.nodes[id].at.address);
  return true;
}

void Flow::runDelaySlot(const Node &node, State &state, bool isRecorded) {
  const CodeAddress at{node.at.address + node.instruction->size, node.at.mode};
  if (recorder && isRecorded)
    recorder->instruction(at, node.delaySlot->size, state);
  machine.execute(*node.delaySlot, at.address, state);
}

NodeId Flow::reachWarily(NodeId from, CodeAddress target, const State &state) {
  if (purpose == Purpose::Attempt && meetsSettledCode(from, target, state))
    return noNode;
  if (recorder && graph.find(target.address) == noNode) {
    ++body.evidence.invalid;
    // An illegal instruction is just where a program crashes.
    if (purpose == Purpose::Analyse && machine.image.isCode(target.address) &&
        !isData(target.address))
      recorder->instruction(target, 1, state);
    return noNode;
  }
  const bool isStray = purpose == Purpose::Attempt && surroundings.isData(target.address);
  const NodeId id = isStray ? noNode : graph.add(target, from);
  if (id == noNode && !corrections.blameStray(from))
    ++body.evidence.invalid;
  return id;
}

void Flow::branch(NodeId from, CodeAddress target, const State &state) {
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

void Flow::propagate(NodeId from, NodeId to, const State &state) {
  const Node &node = graph.nodes[to];
  if (unroller)
    return unroller->arrive(to, node.at.address, state);
  if (node.block == noNode) {
    if (recorder)
      return;
    graph.addBlock(to, from, state);
    // Such a loop is judged by how it is entered. Its way back is taken again after that.
    if (node.leader != noNode && to <= from && hangsOnSlot(state)) {
      graph.blocks.back()->isProvisional = true;
      graph.enqueue(*graph.blocks[graph.nodes[graph.nodes[from].leader].block]);
    }
    return;
  }
  Block &block = *graph.blocks[node.block];
  if (recorder) {
    if (node.parent == from)
      block.provenance = recorder->provenanceOf(block.state, state);
    return;
  }
  if (popSolver && equateAtJoin(state, block))
    return;
  if (block.isProvisional) {
    if (to > from) {
      block.state = state;
      block.isProvisional = false;
      graph.enqueue(block);
    }
    return;
  }
  if (to <= from && losesStackInLoop(state, block)) {
    State agreeing = state;
    agreeing.registers[abi.stackPointer] = block.state[abi.stackPointer];
    agreeing.slots.clear();
    llvm::copy_if(block.state.slots, std::back_inserter(agreeing.slots),
                  [](const Slot &slot) { return slot.value.is(Value::Kind::Entry); });
    return propagate(from, to, agreeing);
  }
  if (areIncompatible(state, block.state) && !depths.contains(node.at.address)) {
    hasCountedLoop = hasCountedLoop || isCountedLoop(from, state, block);
    if (corrections.blameJoin(from, state, block))
      return;
  }
  if (block.state.join(state, abi.stackPointer, node.at.address))
    graph.enqueue(block);
}

/// Whether nothing but a slot, found from the stack pointer, leads to the caller's frame.
bool Flow::hangsOnSlot(const State &state) const {
  if (!state[abi.stackPointer].is(Value::Kind::Fresh))
    return false;
  const Rule rule = readRule(state, abi, machine.habits);
  return rule.isKnown() && rule.cfa.isIndirect && rule.cfa.base == abi.stackPointer;
}

/// Whether a loop comes round with a stack pointer that an inner loop moves, while nothing but a
/// slot leads to the caller. The code can find that slot again only if the stack pointer is back
/// where it was.
bool Flow::losesStackInLoop(const State &arriving, const Block &head) const {
  const Register sp = abi.stackPointer;
  const State &present = head.state;
  if (arriving[sp] == present[sp] || !hangsOnSlot(present) || !hangsOnSlot(arriving))
    return false;
  State joined = present;
  joined.join(arriving, abi.stackPointer, 0);
  const auto movesStack = [&](const Block *inner) {
    return inner->leader > head.leader &&
           inner->state[sp] == Value::fresh(graph.nodes[inner->leader].at.address);
  };
  return !hangsOnSlot(joined) && llvm::any_of(graph.blocks, movesStack);
}

/// Whether a join would lose the frame.
bool Flow::areIncompatible(const State &left, const State &right) const {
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

bool Flow::meetsSettledCode(NodeId from, CodeAddress target, const State &state) {
  const Rule *rule = surroundings.settledRule(target.address);
  if (!rule)
    return false;
  body.evidence.rejoins = body.evidence.rejoins.value_or(target.address);
  if (!rule->isKnown() || state.isOutermost || (popSolver && equateWithRule(*rule, state)))
    return true;
  const auto holds = [&](const SavedRegister &saved) {
    return saved.location.kind == Location::Kind::Lost ||
           proves(state, saved.reg, saved.location, abi);
  };
  if (proves(state, rule->cfa, abi) && holds({abi.returnAddress, rule->returnAddress}) &&
      (!keepsRegisters || llvm::all_of(rule->saved, holds))) {
    ++body.evidence.confirmations;
    return true;
  }
  const Value &top = state[abi.stackPointer];
  if (corrections.blameFallingIn(from) ||
      (*rule == Rule::atEntry(abi) && corrections.blameExit(from, top, false)))
    return true;
  ++body.evidence.clashes;
  const bool isMeasurable = rule->cfa.base == abi.stackPointer && !rule->cfa.isIndirect &&
                            top.isEntryOf(abi.stackPointer);
  contradict(isMeasurable ? std::optional(top.offset + rule->cfa.offset - abi.pushedByCall)
                          : std::nullopt);
  return true;
}

void Flow::contradict(std::optional<std::int64_t> stackError) {
  if (body.evidence.contradictions++ == 0)
    body.evidence.stackError = stackError;
}

void Flow::absorbLiterals() {
  for (const AddressRange &range : std::exchange(machine.literals, {})) {
    bool isNew = false;
    for (Address address = range.start & ~Address{1}; address < range.end; address += 2)
      isNew |= data.insert(address).second;
    if (isNew)
      body.data.push_back(range);
  }
}

bool Flow::isData(Address address) {
  if (!machine.literals.empty())
    absorbLiterals();
  return data.contains(address) || surroundings.isData(address);
}

} // namespace clew
