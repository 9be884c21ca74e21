// The pass that runs a loop round by round, where it moves the stack pointer and keeps no copy:
//
//        mov r12, #80
//     1: sub sp, sp, #8; ...; subs r12, r12, #1; bne 1b
//        add sp, sp, #640
#include "unwinders/analysis/machine/flags.h"
#include "unwinders/analysis/solver/interpreter.h"
#include "unwinders/analysis/solver/unroller.h"

namespace clew {
namespace {

class LoopPass final : Interpreter {
public:
  LoopPass(const Problem &problem, const Assumptions &assumptions, Solution &solution)
      : Interpreter(problem, assumptions, solution, Pass::Stepwise), unroller(abi) {}

  Depths run() {
    solution.suspicions.clear();
    evidence = {};
    propagate(noNode, 0, problem.origin.state);
    const auto holdsUp = [&] {
      return solution.progress == Solution::Progress::Complete && solution.suspicions.empty() &&
             evidence.contradictions == 0;
    };
    for (const Block *block = unroller.dequeue(); block && holdsUp(); block = unroller.dequeue()) {
      State state = block->state;
      walk(block->leader, state);
    }
    // A return with the stack as it should be shows that the rounds were counted right.
    return holdsUp() && evidence.returns ? unroller.finish() : Depths();
  }

private:
  void propagate(NodeId /*from*/, NodeId to, const State &state) override {
    unroller.arrive(to, graph.nodes[to].at.address, state);
  }
  bool execute(NodeId id, Condition condition, State &state, Predication &predication) override;

  Unroller unroller;
};

bool LoopPass::execute(NodeId id, Condition condition, State &state, Predication &predication) {
  const Instruction &instruction = *graph.nodes[id].instruction;
  const Address address = graph.nodes[id].at.address;
  const bool callsOut =
      instruction.control != Control::Next && instruction.control != Control::Jump;
  // A call's rule must hold while its callee runs, too.
  const RegisterSet counters = abi.calleeSaved | (callsOut ? RegisterSet{} : machine.scratch);
  const bool isPredicated = predication.alternative() != nullptr;
  const bool runs = predication.decide();
  if (predication.alternative())
    unroller.observe(address, *predication.alternative(), counters);
  if (!runs)
    return false;
  unroller.observe(address, state, counters);

  const std::optional<Conditions> after = conditionsAfter(instruction, address, state, machine);
  const Conditions tested = after.value_or(state.holding);
  // A branch that makes its own comparison sets no flags, nor do some encodings in an `it` block.
  const bool isInDoubt = after && (isPredicated || instruction.control != Control::Next);
  state.holding = callsOut || isInDoubt ? 0 : tested;
  if ((tested & only(opposite(condition))) == 0)
    return Interpreter::execute(id, (tested & only(condition)) != 0 ? Condition::Always : condition,
                                state, predication);
  machine.execute(instruction, address, state);
  if (instruction.delaySlot == DelaySlot::Always)
    machine.execute(*graph.nodes[id].delaySlot, graph.nodes[id].atDelaySlot().address, state);
  return true;
}

} // namespace

Depths countLoops(const Problem &problem, const Assumptions &assumptions, Solution &solution) {
  return LoopPass(problem, assumptions, solution).run();
}

} // namespace clew
