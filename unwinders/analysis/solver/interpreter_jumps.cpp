// The part of Interpreter that decides what a jump is: a branch, a return, a tail call or a switch.
#include "unwinders/analysis/machine/rule_reader.h"
#include "unwinders/analysis/solver/interpreter.h"

namespace clew {
namespace {

/// No function pops more arguments.
constexpr unsigned maxPop = 1024;

} // namespace

std::optional<CodeAddress> Interpreter::destination(const Node &node, ModeSwitch modeSwitch,
                                                    const Value &target) const {
  if (!target.is(Value::Kind::Constant))
    return std::nullopt;
  const CodeAddress result =
      arrivalOf(abi, modeSwitch, node.at.mode, machine.arithmetic.toAddress(target.offset));
  return decoder.isCode(result.address) ? std::optional(result) : std::nullopt;
}

void Interpreter::jump(NodeId id, const Instruction &instruction, const Value &target,
                       const State &state) {
  if (takesJump(id, instruction, target, state))
    return;
  evidence.endsTrap |= instruction.endsException && abi.trapLink != noRegister;
  if (instruction.endsException && abi.trapLink == noRegister &&
      (target.isEntryOf(abi.returnAddress) || state.link != noRegister)) {
    evidence.isHandler = true;
    ++evidence.confirmations;
    return;
  }
  const bool isDirect =
      instruction.target.base >= programCounter && instruction.target.index == noRegister;
  const bool isReturn = instruction.control == Control::Return;
  const std::optional<CodeAddress> known =
      destination(graph.nodes[id], instruction.modeSwitch, target);
  if (isDirect) {
    if (known)
      return jumpDirectly(id, *known, state, instruction.condition != Condition::Always);
    // A branch to an undefined weak function is guarded, and never taken.
    ++evidence.oddities;
    return;
  }
  solution.hasLostStack |= !state[abi.stackPointer].isEntryOf(abi.stackPointer) && isReturn;
  if (target == Value::entry(abi.returnAddress))
    return leave(id, state);

  // The target may have been known on an earlier visit, along a path that still exists.
  if (const auto site = solution.switches.find(id); site != solution.switches.end()) {
    site->second.state = state;
    for (const NodeId each : site->second.targets)
      propagate(id, each, state);
  }
  if (const NodeId earlier = graph.nodes[id].taken; earlier != noNode && !known)
    propagate(id, earlier, state);

  // An RTOS starts a task so: it moves to the task's stack, and jumps to its function.
  if (known && abi.startsTasksByJump &&
      hasLostStackPointer(readRule(state, abi, machine.registerUse)))
    return sawTailCall(known, nullptr);
  // A jump into a row of like pieces, which starts right after it:
  //     adr r2, 1f; add r2, r2, r3, lsl #4; mov pc, r2; 1: cmp r0, r1, lsl #31; ...
  const auto isIntoUnrolledCode = [&] {
    constexpr Address maxAlignment = 16;
    return target.is(Value::Kind::Index) &&
           (target.count() != 0 ||
            machine.arithmetic.toAddress(target.offset) - graph.nodes[id].following().address <=
                maxAlignment);
  };
  if (known && (!isReturn || machine.isFrameless(state) ||
                graph.nodes[id].instruction->control == Control::Call))
    jumpDirectly(id, *known, state, false);
  else if (target.is(Value::Kind::Import))
    jumpToImport(id, target, state);
  else if (target.is(Value::Kind::TableEntry) || isIntoUnrolledCode())
    jumpThroughTable(id, target, state);
  else
    jumpAnywhere(id, isReturn, state);
}

void Interpreter::jumpDirectly(NodeId id, CodeAddress target, const State &state,
                               bool isConditional) {
  const bool isInside =
      problem.neighbourhood.contains(target.address) &&
      (target.address != problem.neighbourhood.start || target == problem.origin.address) &&
      (target.address >= problem.origin.address.address || problem.isGuess);
  if (!isConditional)
    sawDirectJump(target, state);
  if (isInside && target != problem.origin.address) {
    branch(id, target, state);
    Node &node = graph.nodes[id];
    node.branchesNearby = isConditional && node.taken != noNode;
    return;
  }
  const bool isStart = target != problem.origin.address && isFunctionStart(target.address);
  if (machine.isFrameless(state)) {
    // A conditional branch far away is more often to a cold part, which may come back.
    const bool isFar =
        !isInside && !isConditional && !problem.isGuess && !problem.followsTailCalls();
    if (!problem.followsTailCalls() && (isStart || isFar))
      return sawTailCall(target, &state);
  } else if (isStart && !state.isOutermost) {
    const bool isEpilogue = abi.frameHelpers.sharesEpilogues &&
                            surroundings.summaryOf(target).kind == Summary::Kind::Jump;
    if (!isEpilogue && blame.blameExit(id, state[abi.stackPointer], false))
      return;
  } else if (isStart && !isConditional) {
    return sawTailCall(target, nullptr);
  }
  branch(id, target, state);
}

bool Interpreter::restoresRegisters(const State &state) const {
  return !problem.keepsRegisters ||
         !abi.calleeSaved.any([&](Register reg) { return state[reg] != Value::entry(reg); });
}

/// A jump to the return address.
void Interpreter::leave(NodeId id, const State &state) {
  const Value &top = state[abi.stackPointer];
  if (state.isOutermost)
    return;
  const bool isMeasurable = top.isEntryOf(abi.stackPointer);
  const std::int64_t pops = isMeasurable ? top.offset - abi.pushedByCall : 0;
  if (const ProfilingHook &hook = abi.profilingHook;
      !hook.name.empty() && isMeasurable && pops == hook.pops &&
      (hook.link == noRegister ? graph.nodes[id].instruction->control == Control::Jump &&
                                     state[abi.returnAddress].is(Value::Kind::Unknown)
                               : state[abi.returnAddress] == Value::entry(hook.link))) {
    ++evidence.confirmations;
    evidence.returns = evidence.isProfilingHook = true;
    machine.registerUse.alsoKept = hook.link;
    solution.firstReturn = id;
    solution.outcome = Summary::of(hook);
    return;
  }
  // A helper may return with the frame that it has made for its caller.
  if (state.link != noRegister && isMeasurable) {
    ++evidence.confirmations;
    evidence.returns = true;
    return;
  }
  if (pops < 0 || pops > maxPop || (pops > 0 && abi.hasLinkRegister())) {
    if (!blame.blameExit(id, top, true))
      contradict(pops);
    return;
  }
  ++(restoresRegisters(state) ? evidence.confirmations : evidence.oddities);
  evidence.returns |= isMeasurable;
  if (solution.firstReturn == noNode) {
    solution.firstReturn = id;
    solution.outcome = {.isProved = isMeasurable, .pops = static_cast<std::uint16_t>(pops)};
  }
}

void Interpreter::jumpToImport(NodeId id, const Value &import, const State &state) {
  const bool isFrameless = machine.isFrameless(state);
  if (!isFrameless && !state.isOutermost && blame.blameExit(id, state[abi.stackPointer], false))
    return;
  ++evidence.openJumps;
  if (until == Until::FirstReturn) {
    const Summary summary = summaryOfImport(import);
    if (!solution.outcome && summary.kind != Summary::Kind::NeverReturns)
      solution.outcome = summary;
    return;
  }
  evidence.confirmations += isFrameless && restoresRegisters(state);
  sawTailCall(std::nullopt, &state);
  // Until it is bound, the slot points to a stub that calls the loader.
  const Address address = machine.arithmetic.toAddress(import.offset);
  const PointerSlot &slot = machine.image.pointerSlots.at(address);
  const Address unbound = machine.image.readInteger(address, abi.pointerSize).value_or(0);
  const CodeAddress stub = abi.codeAddress(unbound);
  if (unbound == slot.target || !machine.image.isCode(stub.address) ||
      isFunctionStart(stub.address))
    return;
  // On MIPS any function may jump through such a slot, and the stub is no part of it.
  if (machine.image.regionAt(graph.nodes[id].at.address)->holdsStubs() ||
      !machine.image.regionAt(stub.address)->holdsStubs())
    branch(id, stub, state);
}

void Interpreter::jumpAnywhere(NodeId id, bool isReturn, const State &state) {
  const Value &top = state[abi.stackPointer];
  const bool isMeasurable = top.isEntryOf(abi.stackPointer);
  // Where the stack pointer was before the return, which may also pop arguments.
  const Value before = abi.hasLinkRegister() || !isMeasurable ? top : machine.lastLoaded;
  if (isMeasurable && top.offset > 0 && top.offset <= maxPop)
    evidence.poppedBeforeJump = top.offset;
  // A retpoline jumps by storing its target on the stack and returning.
  const bool isDisguisedJump = machine.isFrameless(state) &&
                               (abi.hasLinkRegister() || machine.lastStored == machine.lastLoaded);
  if (isReturn && !isDisguisedJump) {
    if (state.isOutermost)
      return;
    solution.popsCallersFrame |= isMeasurable ? before.offset > 0 : machine.usedCallersFrame;
    // With a stack pointer from elsewhere, this is how `longjmp` and its kin end.
    // And `swapcontext` keeps its return address in the context, and leaves the stack alone:
    //     str x30, [x0, #424]; ...; mov x30, x1; ret
    const bool keepsLinkElsewhere = abi.hasLinkRegister() && !problem.isGuess &&
                                    top == Value::entry(abi.stackPointer) &&
                                    !machine.usedCallersFrame;
    if (!blame.blameExit(id, before, true) && (isMeasurable || machine.usedCallersFrame) &&
        !keepsLinkElsewhere)
      contradict(isMeasurable ? std::optional(before.offset) : std::nullopt);
    return;
  }
  ++evidence.openJumps;
  const auto anchors = [&](Register reg) { return state[reg].isEntryOf(abi.stackPointer); };
  if (!solution.outcome && state.holds(Value::entry(abi.returnAddress)) &&
      (isMeasurable || abi.framePointers.any(anchors)))
    solution.outcome = Summary{};
  sawOpenEdge(OpenEdge::Kind::Jump, graph.nodes[id].following(), state);
}

} // namespace clew
