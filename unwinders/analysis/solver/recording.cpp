// The last pass, which walks each block once more from its settled state, and fills in a Body.
#include "unwinders/analysis/machine/rule_reader.h"
#include "unwinders/analysis/solver/call_alignment.h"
#include "unwinders/analysis/solver/interpreter.h"

#include <llvm/ADT/BitVector.h>

namespace clew {
namespace {

class Recording final : Interpreter {
public:
  Recording(const Problem &problem, const Assumptions &assumptions, Solution &solution,
            const Inspector &inspector, Body &body)
      : Interpreter(problem, assumptions, solution, Pass::Replay), body(body),
        recorder(machine, problem.workspace, inspector, body) {}

  void run();

private:
  void propagate(NodeId from, NodeId to, const State &state) override {
    if (const Node &node = graph.nodes[to]; node.block != noNode && node.parent == from)
      graph.blocks[node.block]->provenance =
          recorder.provenanceOf(graph.blocks[node.block]->state, state);
  }
  NodeId reachNew(NodeId from, CodeAddress target, const State &state) override;

  void sawInstruction(CodeAddress at, const Instruction &instruction, const State &state,
                      const State *alternative) override {
    evidence.unusual += instruction.isUnusual && problem.isGuess;
    if (!assumptions.guessedJoins.empty() && assumptions.guessedJoins.contains(at.address))
      recorder.infer(Basis::DeadCall);
    recorder.instruction(at, instruction.size, state, alternative);
  }
  void sawDepth(const Depth *varying) override { recorder.countBy(varying); }
  void sawCall(const Call &call, const State &state) override;
  void sawCallee(const Call &call, const State &state) override;
  void sawPop(Basis basis) override {
    basis == Basis::Proved ? recorder.settlePops() : recorder.infer(basis);
  }
  void sawDirectJump(CodeAddress target, const State &state) override {
    if (machine.isFrameless(state))
      recorder.jumpWithoutFrame(target.address);
  }
  void sawTailCall(std::optional<CodeAddress> callee, const State *state) override;
  void sawOpenEdge(OpenEdge::Kind kind, CodeAddress next, const State &state) override;
  void noteArgument(const State &state);

  Body &body;
  Recorder recorder;
};

void Recording::run() {
  std::vector<Address> references;
  references.reserve(graph.calls.size());
  body.callees.reserve(graph.calls.size());
  body.spans = std::move(problem.workspace.spans);
  body.spans.clear();
  machine.references = &references;
  // In order of discovery, each block follows the one that it takes its provenance from.
  llvm::BitVector isLeader(graph.nodes.size());
  for (const Block *block : graph.blocks)
    isLeader.set(block->leader);
  for (const NodeId id : isLeader.set_bits()) {
    const Node &leader = graph.nodes[id];
    Block *block = graph.blocks[leader.block];
    recorder.enter(block->provenance,
                   leader.parent == noNode ? 0 : graph.nodes[leader.parent].at.address);
    // No later block looks back at this one, so its state can be used up.
    walk(block->leader, block->state);
  }
  recorder.finish();
  machine.references = nullptr;
  // The recorder has added what it saw in the rules.
  evidence.oddities += body.evidence.oddities;
  evidence.losesRegisters = body.evidence.losesRegisters && problem.keepsRegisters;
  evidence.popsTooMuch = body.evidence.popsTooMuch && !evidence.isProfilingHook;
  evidence.savesAgain = machine.savedAgain & abi.calleeSaved;
  body.evidence = evidence;
  body.data = std::move(solution.data);
  body.assumesExtent = solution.assumesExtent;
  if (graph.calls.empty())
    body.spares = machine.scratch - machine.registerUse.written;

  for (const auto &[id, site] : solution.switches) {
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

NodeId Recording::reachNew(NodeId from, CodeAddress target, const State &state) {
  if (graph.find(target.address) != noNode)
    return Interpreter::reachNew(from, target, state);
  if (problem.isGuess && meetsSettledCode(from, target, state))
    return noNode;
  ++evidence.invalid;
  // An illegal instruction is just where a program crashes.
  if (!problem.isGuess && machine.image.isCode(target.address) && !isData(target.address))
    recorder.instruction(target, 1, state);
  return noNode;
}

void Recording::sawCall(const Call &call, const State &state) {
  body.linkHolders = body.linkHolders | (call.links & call.summary.spares);
  if (call.summary.kind != Summary::Kind::Jump || !call.site.callee)
    noteArgument(state);
}

void Recording::sawCallee(const Call &call, const State &state) {
  const Summary &summary = call.summary;
  if (summary.spares.any([&](Register reg) { return machine.isOnStack(state[reg]); })) {
    // To a debugger, a caller's scratch registers are lost even if the callee spares them.
    State strict = state;
    machine.clobberForCall(summary.spares, strict);
    const bool needsScratch = !readRule(strict, abi, machine.registerUse).isPlain();
    recorder.call(needsScratch ? state : strict);
    if (needsScratch)
      body.linkHolders =
          body.linkHolders | RegisterSet{readRule(state, abi, machine.registerUse).cfa.base};
    machine.touchedFrame = true;
  } else {
    recorder.call(state);
  }
  recorder.offerFrame(state, summary.kind == Summary::Kind::Inline);
  if (call.site.callee)
    body.callees.push_back(*call.site.callee);
  const Value &top = state[abi.stackPointer];
  evidence.oddities +=
      !summary.isProved && top.isEntryOf(abi.stackPointer) && !isAlignedForCall(top, abi);
}

void Recording::sawTailCall(std::optional<CodeAddress> callee, const State *state) {
  if (callee)
    body.tailCallees.push_back(*callee);
  if (callee && state)
    ++(restoresRegisters(*state) ? evidence.confirmations : evidence.oddities);
  if (state)
    noteArgument(*state);
}

void Recording::sawOpenEdge(OpenEdge::Kind kind, CodeAddress next, const State &state) {
  // A jump that has left this frame for another, as a `raise` does, leads to no code near it.
  if (kind == OpenEdge::Kind::Jump
          ? !hasLostStackPointer(readRule(state, abi, machine.registerUse))
          : graph.find(next.address) == noNode && !surroundings.isBoundary(next.address))
    recorder.addOpenEdge(kind, next, state);
}

void Recording::noteArgument(const State &state) {
  if (body.codeArgument)
    return;
  const Slot *pushed = state.slotAt(state[abi.stackPointer]);
  Value argument = pushed ? pushed->value : Value{};
  if (!abi.pushesArguments())
    argument = state[abi.firstArgument];
  std::optional<Address> pointer;
  if (argument.is(Value::Kind::Constant))
    pointer = machine.arithmetic.toAddress(argument.offset);
  else if (argument.is(Value::Kind::Import))
    pointer = machine.image.readPointer(machine.arithmetic.toAddress(argument.offset));
  if (pointer && machine.image.isCode(abi.codeAddress(*pointer).address))
    body.codeArgument = abi.codeAddress(*pointer);
}

} // namespace

Body record(const Problem &problem, const Assumptions &assumptions, Solution solution,
            const Inspector &inspector) {
  Body body{.start = problem.origin.address};
  if (solution.graph->nodes.empty()) {
    body.evidence = solution.evidence;
    return body;
  }
  if (solution.progress == Solution::Progress::TooLarge) {
    body.rules = {problem.workspace.intern(Rule::unknownBecause(Reason::TooLarge))};
    body.spans.push_back({.range = {body.start.address, problem.neighbourhood.end}});
    return body;
  }
  // Code that was not reached may write any register that the function saves.
  const Architecture &abi = problem.image.architecture;
  RegisterSet &written = solution.registerUse.written;
  written.insert(abi.returnAddress);
  if (solution.evidence.openJumps != 0)
    written = written | abi.calleeSaved;
  solution.evidence = {};
  Recording(problem, assumptions, solution, inspector, body).run();
  if (body.evidence.isHandler)
    std::ranges::fill(body.rules,
                      problem.workspace.intern(Rule::unknownBecause(Reason::OtherMode)));
  return body;
}

} // namespace clew
