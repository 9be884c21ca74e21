// The pass that gathers equations for a PopSolver.
#include "unwinders/analysis/solver/fixed_point.h"
#include "unwinders/analysis/solver/pop_solver.h"

namespace clew {
namespace {

class PopPass final : public FixedPoint {
public:
  PopPass(const Problem &problem, const Assumptions &assumptions, Solution &solution)
      : FixedPoint(problem, assumptions, solution, Pass::Stepwise), solver(graph, decoder, abi) {}

  PopSolver solver;

private:
  bool execute(NodeId id, Condition condition, State &state, Predication &predication) override;
  void propagate(NodeId from, NodeId to, const State &arriving) override;
  bool takesJump(NodeId id, const Instruction &instruction, const Value &target,
                 const State &state) override;
  bool takesRule(const Rule &rule, const State &state) override;
};

bool PopPass::execute(NodeId id, Condition condition, State &state, Predication &predication) {
  solver.visit(id, state);
  const bool goesOn = FixedPoint::execute(id, condition, state, predication);
  solver.leave(id, state);
  if (const CallSite *site = graph.findCall(id); goesOn && site && !site->summary.isProved)
    state.registers[abi.stackPointer] =
        solver.addCall(id, site->callee ? site->callee->address : site->slot, state);
  return goesOn;
}

void PopPass::propagate(NodeId from, NodeId to, const State &arriving) {
  const Register sp = abi.stackPointer;
  const Node &node = graph.nodes[to];
  if (node.block == noNode || arriving[sp].hasBaseOf(graph.blocks[node.block]->state[sp]))
    return FixedPoint::propagate(from, to, arriving);
  Block &block = *graph.blocks[node.block];
  solver.equate(arriving[sp], block.state[sp]);
  State aligned = arriving;
  aligned.registers[sp] = block.state[sp];
  if (block.state.join(aligned, sp, node.at.address))
    graph.enqueue(block);
}

bool PopPass::takesJump(NodeId id, const Instruction &instruction, const Value &target,
                        const State &state) {
  const Value &top = state[abi.stackPointer];
  const Value &before = solver.topAt(id);
  const Value entry = Value::entry(abi.stackPointer);
  if (!solver.isOpen(top) || target == Value::entry(abi.returnAddress))
    return false;
  if (instruction.control == Control::Return) {
    solver.equate(before, entry);
    if (solution.firstReturn == noNode && top.hasBaseOf(before) && before.offset >= 0) {
      solution.firstReturn = id;
      solution.outcome = {
          .isProved = true,
          .pops = static_cast<std::uint16_t>(top.offset - before.offset - abi.pushedByCall)};
    }
    return true;
  }
  if (target.is(Value::Kind::TableEntry) || target.is(Value::Kind::Index))
    return false;
  if (target.is(Value::Kind::Constant)) {
    const Address address = machine.arithmetic.toAddress(target.offset);
    if (problem.until == Problem::Until::FirstReturn || !isFunctionStart(address))
      return false;
  } else if (problem.until == Problem::Until::FirstReturn && !solution.outcome) {
    solution.outcome = target.is(Value::Kind::Import) ? summaryOfImport(target) : Summary{};
    if (solution.outcome->kind == Summary::Kind::NeverReturns)
      solution.outcome.reset();
  }
  solver.equate(top, entry, /*isCertain=*/false);
  return true;
}

bool PopPass::takesRule(const Rule &rule, const State &state) {
  const Value &top = state[abi.stackPointer];
  if (rule.cfa.base == abi.stackPointer && !rule.cfa.isIndirect)
    solver.equate(top,
                  Value::entry(abi.stackPointer, std::int64_t{abi.pushedByCall} - rule.cfa.offset));
  return solver.isOpen(top);
}

} // namespace

Solution solvePops(const Problem &problem, const Assumptions &assumptions,
                   std::optional<Assumptions::Pops> &pops) {
  Solution solution{problem.workspace.lendGraph()};
  PopPass pass(problem, assumptions, solution);
  pass.run();
  // A return says what it pops even where the stack pointer is not known.
  if (problem.until != Problem::Until::FirstReturn && !solution.isCutShort(problem) &&
      pass.solver.isNeeded())
    pops = pass.solver.solve();
  return solution;
}

} // namespace clew
