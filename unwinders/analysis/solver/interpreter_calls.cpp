// The part of Interpreter that decides what comes back from calls, traps and system calls.
#include "unwinders/analysis/solver/call_alignment.h"
#include "unwinders/analysis/solver/helpers.h"
#include "unwinders/analysis/solver/interpreter.h"
#include "unwinders/platforms/imports.h"

namespace clew {
namespace {

constexpr unsigned maxPadding = 64;
constexpr std::int64_t largeFrame = 512;

bool dropsArguments(const Instruction &instruction, const Architecture &abi) {
  const auto raisesStack = [&](const Effect &effect) {
    return effect.kind == Effect::Kind::Assign && effect.target == abi.stackPointer &&
           effect.operand.base == abi.stackPointer && effect.operand.offset > 0;
  };
  return abi.pushesArguments() && llvm::any_of(instruction.effects, raisesStack) &&
         std::ranges::count(instruction.effects, Effect::Kind::Load, &Effect::kind) == 0;
}

} // namespace

CallSite &Interpreter::describeCall(NodeId id, std::optional<CodeAddress> callee,
                                    const Value &target, const Value &top) {
  const Address slot =
      target.is(Value::Kind::Import) ? machine.arithmetic.toAddress(target.offset) : 0;
  const bool isNew = !graph.findCall(id);
  CallSite &site = graph.callAt(id);
  if (!isNew && site.callee == callee && site.slot == slot)
    return site;
  site = {.callee = callee, .slot = slot};
  if (callee)
    site.summary = surroundings.summaryOf(*callee);
  else if (target.is(Value::Kind::Import))
    site.summary = summaryOfImport(target);
  if (!site.summary.isProved && site.summary.kind == Summary::Kind::Returns &&
      abi.maxCalleePop != 0 && assumptions.alignsCalls)
    site.popsByAlignment = popsByAlignment(graph.nodes[id].following(), graph, surroundings, abi);
  if (site.popsByAlignment > abi.maxCalleePop && !assumptions.popsAnyAmount) {
    site.seemsToPopMore = isAlignedForCall(top, abi);
    solution.suggestsLargerPops |= site.seemsToPopMore;
    site.popsByAlignment.reset();
  }
  return site;
}

/// Returns whether control falls through.
bool Interpreter::call(NodeId id, const Value &target, State &state) {
  const CodeAddress following = graph.nodes[id].following();
  const std::optional<CodeAddress> callee =
      destination(graph.nodes[id], graph.nodes[id].instruction->modeSwitch, target);
  const auto push = [&](State &pushed) {
    if (!abi.hasLinkRegister())
      machine.link(machine.arithmetic.constant(following.withModeBit()), pushed);
  };
  if (callee == following && !isFunctionStart(following.address) &&
      readsReturnAddress(following, decoder, abi)) {
    push(state);
    return true;
  }

  CallSite &site = describeCall(id, callee, target, state[abi.stackPointer]);
  site.top = state[abi.stackPointer];
  if (graph.nodes[id].instruction->usesSecondLink) {
    State trial = state;
    Machine spare(machine.image);
    Value exit;
    const bool isStraight = callee && runStraightThrough(*callee, decoder, spare, trial, exit);
    site.summary = {isStraight ? Summary::Kind::Inline : Summary::Kind::Returns,
                    isStraight,
                    0,
                    {abi.returnAddress}};
  }
  const Summary::Kind kind = site.summary.kind;
  if (callee && kind == Summary::Kind::Returns &&
      (until == Until::UnknownEffect || keepsFrameInScratch(state)))
    site.summary.spares = site.summary.spares | surroundings.sparedBy(*callee);
  Call made{site, site.summary, scratchCopiesOfLink(state)};
  // The loader binds the call and returns to the stub's caller, not to the next stub:
  //     lw t9, -32752(gp); move t7, ra; jalr t9; li t8, 19885
  if (!callee && !made.links.empty() &&
      machine.image.regionAt(graph.nodes[id].at.address)->holdsStubs()) {
    solution.outcome = solution.outcome.value_or(Summary{});
    ++evidence.openJumps;
    return false;
  }
  RegisterSet &spares = made.summary.spares;
  site.endangersLink = !made.links.empty() && (made.links & spares).empty();
  if (!made.links.empty() && assumptions.sparesLink(graph.nodes[id].at.address))
    spares = spares | made.links;
  if (kind == Summary::Kind::Returns)
    abandonIf(until == Until::FirstDoubt
                  ? abi.hasLinkRegister() && !state.holds(Value::entry(abi.returnAddress))
                  : until == Until::UnknownEffect && spares.empty());
  sawCall(made, state);

  if (kind == Summary::Kind::Jump && callee) {
    push(state);
    branch(id, *callee, state);
    return false;
  }
  State atCallee;
  if (kind == Summary::Kind::Inline && callee) {
    atCallee = state;
    push(atCallee);
  }
  const std::optional<Value> allocated = stackAfterProbe(made.summary, machine, state);
  machine.clobberForCall(machine.scratch - spares, state);
  Value oldLink;
  if (made.summary.restoresLink)
    oldLink = abi.profilingHook.link != noRegister
                  ? state[abi.profilingHook.link]
                  : machine.load(state[abi.stackPointer], abi.pointerSize, false, state);
  sawCallee(made, state);
  if (kind == Summary::Kind::Inline && callee) {
    state = std::move(atCallee);
    return callInline(id, *callee, state);
  }
  if (allocated)
    machine.set(abi.stackPointer, *allocated, state);
  if (made.summary.restoresLink)
    machine.set(abi.returnAddress, oldLink, state);
  popArguments(id, made, state);
  return resume(id, state);
}

void Interpreter::popArguments(NodeId id, const Call &call, State &state) {
  const CallSite &site = call.site;
  unsigned bytes =
      site.popsByAlignment && isAlignedForCall(site.top, abi) ? *site.popsByAlignment : 0;
  if (bytes != 0)
    sawPop(Basis::PopByAlignment);
  if (site.seemsToPopMore && solution.firstReturn == noNode)
    sawPop(Basis::OpenDepth);
  if (const auto pop = assumptions.pops.find(graph.nodes[id].at.address);
      pop != assumptions.pops.end()) {
    bytes = std::max(bytes, pop->second.bytes);
    const bool isDoubtful = pop->second.basis == Basis::PopSplit && machine.image.mayPushAhead;
    sawPop(isDoubtful ? Basis::OpenDepth : pop->second.basis);
  }
  bytes += call.summary.pops;
  if (bytes != 0)
    machine.set(abi.stackPointer, machine.arithmetic.add(state[abi.stackPointer], bytes), state);
}

bool Interpreter::callInline(NodeId id, CodeAddress callee, State &state) {
  const Value returnAddress =
      machine.arithmetic.constant(graph.nodes[id].following().withModeBit());
  // The registers that a helper saves and restores are not its caller's to save.
  const RegisterUse registerUse = machine.registerUse;
  std::vector<Address> *references = std::exchange(machine.references, nullptr);
  Value target;
  const Instruction *last = runStraightThrough(callee, decoder, machine, state, target);
  // But outlined code is part of its caller.
  if (!graph.nodes[id].instruction->usesSecondLink)
    machine.registerUse = registerUse;
  machine.references = references;
  machine.touchedFrame = true;

  if (target == returnAddress)
    return resume(id, state);
  jump(id, *last, target, state);
  return false;
}

/// Decides whether what follows the call or trap `id` belongs to it.
bool Interpreter::resume(NodeId id, const State &state) {
  const CodeAddress following = graph.nodes[id].following();
  CallSite &site = graph.callAt(id);
  if (site.resumesAt == 0) {
    CodeAddress at = following;
    const Instruction *next = nullptr;
    const auto isEnd = [&] { return surroundings.isBoundary(at.address) || isData(at.address); };
    while (!isEnd() && (next = graph.decode(at)) && next->isPadding &&
           at.address - following.address < maxPadding)
      at.address += next->size;
    const bool isDoubtful = !site.summary.isProved || at != following;
    site.resumesAt = at.address;
    site.comesBack = site.summary.kind != Summary::Kind::NeverReturns && next && !isEnd() &&
                     !assumptions.deadCalls.contains(graph.nodes[id].at.address) &&
                     !(isDoubtful && surroundings.isAddressTaken(at));
    // One `int3` may be a breakpoint, but more are padding.
    const auto isFiller = [](const Instruction *each) {
      return each && each->isPadding && each->control == Control::Trap;
    };
    site.comesBack &= !isFiller(graph.nodes[id].instruction) || !isFiller(graph.decode(following));
    // Some compilers put a trap after a call that does not return.
    site.comesBack |= next && at == following && !isEnd() &&
                      graph.nodes[id].instruction->control == Control::Call &&
                      (next->control == Control::Stop || next->control == Control::Trap);
    // Others take its arguments off the stack, as after any call.
    site.comesBack |= next && at == following && !isEnd() && !problem.followsTailCalls() &&
                      dropsArguments(*next, abi) &&
                      !assumptions.deadCalls.contains(graph.nodes[id].at.address);
    const bool keepsFrame = site.summary.kind == Summary::Kind::Returns && site.summary.pops == 0;
    site.comesBack &=
        !keepsFrame || !surroundings.tablePartsWith(following.address - 1, at.address);
  }
  if (!site.comesBack)
    sawOpenEdge(OpenEdge::Kind::DeadEnd, {site.resumesAt, following.mode}, state);
  return site.comesBack;
}

bool Interpreter::systemCall(State &state) {
  const SystemCalls &calls = abi.systemCalls;
  const Value number = state[calls.number];
  const auto isOneOf = [&](const std::vector<std::int64_t> &numbers) {
    return number.is(Value::Kind::Constant) && llvm::is_contained(numbers, number.offset);
  };
  const bool isClone = isOneOf(calls.clones) && state[calls.secondArgument] != Value::constant(0);
  machine.set(calls.result, isClone ? Value::of(Value::Kind::CloneResult) : Value{}, state);
  return !isOneOf(calls.exits);
}

Summary Interpreter::summaryOfImport(const Value &import) {
  const PointerSlot &slot =
      machine.image.pointerSlots.at(machine.arithmetic.toAddress(import.offset));
  if (isKnownNeverToReturn(slot.symbol))
    return {.kind = Summary::Kind::NeverReturns};
  if (!slot.symbol.empty() && slot.symbol == abi.profilingHook.name)
    return Summary::of(abi.profilingHook);
  if (const std::optional<Summary> known = summaryOfWindowsImport(slot, abi))
    return *known;
  if (!slot.target || slot.isIndirect ||
      !machine.image.isCode(abi.codeAddress(*slot.target).address))
    return {};
  // Another library may supply the symbol, but that one keeps to the same declaration.
  const Summary own = surroundings.summaryOf(abi.codeAddress(*slot.target));
  const bool isDead = own.kind == Summary::Kind::NeverReturns;
  return {isDead ? own.kind : Summary::Kind::Returns, own.isProved, own.pops};
}

/// None if the return address is also on the stack.
RegisterSet Interpreter::scratchCopiesOfLink(const State &state) const {
  const Value returnAddress = Value::entry(abi.returnAddress);
  RegisterSet copies;
  if (abi.hasLinkRegister() && !state.slotHolding(returnAddress))
    for (const Register reg : machine.scratch)
      if (state[reg] == returnAddress)
        copies.insert(reg);
  return copies;
}

/// Hand-written code knows which registers its own subroutines leave alone, and so does GCC.
bool Interpreter::keepsFrameInScratch(const State &state) const {
  if (abi.hasLinkRegister() && !state.slotHolding(Value::entry(abi.returnAddress)))
    return !scratchCopiesOfLink(state).empty();
  // The size of a large frame is too long for an immediate, and may be kept across a call.
  const auto isSize = [&](Register reg) {
    return state[reg].is(Value::Kind::Constant) && llvm::isInt<32>(state[reg].offset) &&
           std::abs(state[reg].offset) >= largeFrame;
  };
  if (assumptions.keepsFrameSize && machine.scratch.any(isSize))
    return true;
  const auto anchors = [&](Register reg) { return state[reg].isEntryOf(abi.stackPointer); };
  return !anchors(abi.stackPointer) && !abi.calleeSaved.any(anchors) &&
         machine.scratch.any(anchors);
}

} // namespace clew
