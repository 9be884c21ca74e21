// The part of Flow that drives an Unroller, in a pass of its own.
#include "unwinders/frames/flags.h"
#include "unwinders/frames/flow.h"
#include "unwinders/frames/predication.h"

namespace clew {

/// Whether `head` is that of a loop that moves the stack pointer, and may count its rounds.
bool Flow::isCountedLoop(NodeId from, const State &arriving, const Block &head) const {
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

/// Returns whether it made the pass, which leaves the function to be solved again.
bool Flow::unrollLoops() {
  if (!hasCountedLoop || isDone() || std::exchange(hasUnrolled, true))
    return false;
  Unroller active(abi);
  unroller = &active;
  corrections.forgetSuspicions();
  body.evidence = {};
  active.arrive(0, origin.address.address, origin.state);
  const auto holdsUp = [&] {
    return !isTooLarge && !isAbandoned && !corrections.hasSuspicions() &&
           body.evidence.contradictions == 0;
  };
  for (Block *block = active.dequeue(); block && holdsUp(); block = active.dequeue())
    walk(*block);
  // A return with the stack as it should be shows that the rounds were counted right.
  if (holdsUp() && body.evidence.returns)
    depths = active.finish();
  unroller = nullptr;
  corrections.forgetSuspicions();
  return true;
}

bool Flow::stepUnrolled(NodeId id, Condition condition, State &state, Predication &predication) {
  const Instruction &instruction = *graph.nodes[id].instruction;
  const Address address = graph.nodes[id].at.address;
  const bool callsOut =
      instruction.control != Control::Next && instruction.control != Control::Jump;
  // A call's rule must hold while its callee runs, too.
  const RegisterSet counters = abi.calleeSaved | (callsOut ? RegisterSet{} : machine.scratch);
  const bool isPredicated = predication.alternative() != nullptr;
  const bool runs = predication.decide();
  if (predication.alternative())
    unroller->observe(address, *predication.alternative(), counters);
  if (!runs)
    return false;
  unroller->observe(address, state, counters);

  const std::optional<Conditions> after = conditionsAfter(instruction, address, state, machine);
  const Conditions tested = after.value_or(state.holding);
  // A branch that makes its own comparison sets no flags, nor do some encodings in an `it` block.
  const bool isInDoubt = after && (isPredicated || instruction.control != Control::Next);
  state.holding = callsOut || isInDoubt ? 0 : tested;
  if ((tested & only(opposite(condition))) == 0)
    return step(id, (tested & only(condition)) != 0 ? Condition::Always : condition, state);
  machine.execute(instruction, address, state);
  if (instruction.delaySlot == DelaySlot::Always)
    runDelaySlot(id, state, false);
  return true;
}

void Flow::applyDepth(Address address, State &state) {
  const auto found = depths.find(address);
  const Depth *depth = found == depths.end() ? nullptr : &found->second;
  const bool varies = depth && depth->counter != noRegister;
  if (depth && !varies)
    state.registers[abi.stackPointer] = Value::entry(abi.stackPointer, depth->offset);
  if (recorder)
    recorder->countBy(varies ? depth : nullptr);
}

} // namespace clew
