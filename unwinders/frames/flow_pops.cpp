// The part of Flow that gathers equations for a PopSolver, in a pass of its own.
#include "unwinders/frames/flow.h"
#include "unwinders/frames/pop_solver.h"

namespace clew {

/// Returns whether the function has yet to be solved with what was learnt.
bool Flow::solvePops() {
  if (!abi.calleesPopArguments)
    return true;
  PopSolver solver(graph, decoder, abi);
  popSolver = &solver;
  corrections.assumePops(llvm::DenseMap<Address, unsigned>());
  solveOnce();
  popSolver = nullptr;
  // A return says what it pops even where the stack pointer is not known.
  if (purpose == Purpose::Probe || isDone() || !solver.isNeeded())
    return false;
  corrections.assumePops(solver.solve());
  return true;
}

bool Flow::stepForPops(NodeId id, Condition condition, State &state) {
  popSolver->visit(id, state);
  const bool goesOn = step(id, condition, state);
  popSolver->leave(id, state);
  if (const CallSite *site = graph.findCall(id); goesOn && site && !site->summary.isProved)
    state.registers[abi.stackPointer] =
        popSolver->addCall(id, site->callee ? site->callee->address : site->slot, state);
  return goesOn;
}

/// Returns whether it dealt with the join.
bool Flow::equateAtJoin(const State &arriving, Block &block) {
  const Register sp = abi.stackPointer;
  if (arriving[sp].hasBaseOf(block.state[sp]))
    return false;
  popSolver->equate(arriving[sp], block.state[sp]);
  State aligned = arriving;
  aligned.registers[sp] = block.state[sp];
  if (block.state.join(aligned, sp, graph.nodes[block.leader].at.address))
    graph.enqueue(block);
  return true;
}

/// Returns whether the jump is a way out, and has been dealt with.
bool Flow::equateAtExit(NodeId id, const Instruction &instruction, const Value &target,
                        const State &state) {
  const Value &top = state[abi.stackPointer];
  const Value &before = popSolver->topAt(id);
  const Value entry = Value::entry(abi.stackPointer);
  if (!popSolver->isOpen(top) || target == Value::entry(abi.returnAddress))
    return false;
  if (instruction.control == Control::Return) {
    popSolver->equate(before, entry);
    if (firstReturn == noNode && top.hasBaseOf(before) && before.offset >= 0) {
      firstReturn = id;
      outcome = {.isProved = true,
                 .pops = static_cast<std::uint16_t>(top.offset - before.offset - abi.pushedByCall)};
    }
    return true;
  }
  if (target.is(Value::Kind::TableEntry) || target.is(Value::Kind::Index))
    return false;
  if (target.is(Value::Kind::Constant)) {
    const Address address = machine.arithmetic.toAddress(target.offset);
    if (purpose == Purpose::Probe || !isFunctionStart(address))
      return false;
  } else if (purpose == Purpose::Probe && !outcome) {
    outcome = target.is(Value::Kind::Import) ? summaryOfImport(target) : Summary{};
    if (outcome->kind == Summary::Kind::NeverReturns)
      outcome.reset();
  }
  popSolver->equate(top, entry, /*isCertain=*/false);
  return true;
}

/// Returns whether it dealt with an edge into code that has `rule`.
bool Flow::equateWithRule(const Rule &rule, const State &state) {
  const Value &top = state[abi.stackPointer];
  if (rule.cfa.base == abi.stackPointer && !rule.cfa.isIndirect)
    popSolver->equate(
        top, Value::entry(abi.stackPointer, std::int64_t{abi.pushedByCall} - rule.cfa.offset));
  return popSolver->isOpen(top);
}

} // namespace clew
