#include "unwinders/analysis/solver/fixed_point.h"

#include "unwinders/analysis/machine/rule_reader.h"

namespace clew {

Solution solve(const Problem &problem, const Assumptions &assumptions) {
  Solution solution{problem.workspace.lendGraph()};
  FixedPoint(problem, assumptions, solution).run();
  return solution;
}

void FixedPoint::run() {
  machine.registerUse = problem.origin.registerUse;
  // Where calls leave the stack pointer in doubt, a frame pointer is the surer base.
  if (abi.calleesPopArguments)
    machine.registerUse.frameRegister = *abi.framePointers.begin();

  const NodeId first = graph.add(problem.origin.address, noNode);
  if (first == noNode) {
    ++evidence.invalid;
    return;
  }
  graph.addBlock(first, noNode, problem.origin.state);
  do {
    for (const Block *block = graph.dequeue(); block && !isDone(); block = graph.dequeue())
      if (!block->isProvisional) {
        State state = block->state;
        walk(block->leader, state);
      }
  } while (!isDone() && extendOpenTables());

  blame.checkAlignment();
  // A literal pool may be run into before the load that shows it to be one.
  absorbLiterals();
  for (const AddressRange &range : solution.data)
    if (const NodeId id = graph.find(range.start); id != noNode)
      blame.blameStray(graph.nodes[id].parent);
  solution.registerUse = machine.registerUse;
  solution.savedAgain = machine.savedAgain;
  solution.usedCallersFrame = machine.usedCallersFrame;
}

void FixedPoint::propagate(NodeId from, NodeId to, const State &state) {
  const Node &node = graph.nodes[to];
  if (node.block == noNode) {
    graph.addBlock(to, from, state);
    // Such a loop is judged by how it is entered. Its way back is taken again after that.
    if (node.leader != noNode && to <= from && hangsOnSlot(state)) {
      graph.blocks.back()->isProvisional = true;
      graph.enqueue(*graph.blocks[graph.nodes[graph.nodes[from].leader].block]);
    }
    return;
  }
  Block &block = *graph.blocks[node.block];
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
  if (areIncompatible(state, block.state) && !assumptions.depths.contains(node.at.address)) {
    solution.hasCountedLoop = solution.hasCountedLoop || isCountedLoop(from, state, block);
    if (blame.blameJoin(from, state, block))
      return;
  }
  if (block.state.join(state, abi.stackPointer, node.at.address))
    graph.enqueue(block);
}

/// Whether nothing but a slot, found from the stack pointer, leads to the caller's frame.
bool FixedPoint::hangsOnSlot(const State &state) const {
  if (!state[abi.stackPointer].is(Value::Kind::Fresh))
    return false;
  const Rule rule = readRule(state, abi, machine.registerUse);
  return rule.isPlain() && rule.cfa.isIndirect && rule.cfa.base == abi.stackPointer;
}

/// Whether a loop comes round with a stack pointer that an inner loop moves, while nothing but a
/// slot leads to the caller. The code can find that slot again only if the stack pointer is back
/// where it was.
bool FixedPoint::losesStackInLoop(const State &arriving, const Block &head) const {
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

/// Whether `head` is that of a loop that moves the stack pointer, and may count its rounds.
bool FixedPoint::isCountedLoop(NodeId from, const State &arriving, const Block &head) const {
  const auto counts = [&](Register reg) {
    return arriving[reg] != head.state[reg] &&
           (arriving[reg].is(Value::Kind::Constant) || head.state[reg].is(Value::Kind::Constant));
  };
  const auto leadsBack = [&](NodeId last) {
    return last != noNode && !graph.findCall(last) &&
           graph.commonAncestor(last, head.leader) == head.leader;
  };
  return arriving[abi.stackPointer] != head.state[abi.stackPointer] &&
         (abi.calleeSaved | machine.scratch).any(counts) &&
         (leadsBack(from) || leadsBack(head.source));
}

} // namespace clew
