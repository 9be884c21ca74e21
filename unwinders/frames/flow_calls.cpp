// The part of Flow that decides what comes back from calls, traps and system calls.
#include "unwinders/frames/call_alignment.h"
#include "unwinders/frames/flow.h"
#include "unwinders/frames/helpers.h"
#include "unwinders/frames/library_knowledge.h"
#include "unwinders/frames/rule_reader.h"

namespace clew {
namespace {

constexpr unsigned maxPadding = 64;
constexpr std::int64_t largeFrame = 512;

bool dropsArguments(const Instruction &instruction, const Architecture &abi) {
  const auto raisesStack = [&](const Effect &effect) {
    return effect.kind == Effect::Kind::Assign && effect.target == abi.stackPointer &&
           effect.operand.base == abi.stackPointer && effect.operand.offset > 0;
  };
  return abi.firstArgument == noRegister && llvm::any_of(instruction.effects, raisesStack) &&
         std::ranges::count(instruction.effects, Effect::Kind::Load, &Effect::kind) == 0;
}

} // namespace

/// Returns whether control falls through.
bool Flow::call(NodeId id, const Value &target, State &state) {
  const CodeAddress following = graph.nodes[id].following();
  const Value returnAddress = machine.arithmetic.constant(following.withModeBit());
  const std::optional<CodeAddress> callee =
      destination(graph.nodes[id], graph.nodes[id].instruction->modeSwitch, target);
  if (abi.hasLinkRegister())
    machine.link(returnAddress, state);
  runDelaySlot(id, state, true);
  const auto push = [&](State &pushed) {
    if (!abi.hasLinkRegister())
      machine.link(returnAddress, pushed);
  };
  // A call of the next instruction only reads the program counter.
  if (callee == following && !isFunctionStart(following.address)) {
    push(state);
    return true;
  }

  const Address slot =
      target.is(Value::Kind::Import) ? machine.arithmetic.toAddress(target.offset) : 0;
  const bool isNew = !graph.findCall(id);
  CallSite &site = graph.callAt(id);
  if (isNew || site.callee != callee || site.slot != slot) {
    site = {.callee = callee, .slot = slot};
    if (callee)
      site.summary = surroundings.summaryOf(*callee);
    else if (target.is(Value::Kind::Import))
      site.summary = summaryOfImport(target);
    if (!site.summary.isProved && site.summary.kind == Summary::Kind::Returns &&
        abi.maxCalleePop != 0 && corrections.alignsCalls())
      site.popsByAlignment = popsByAlignment(following, graph, surroundings, abi);
  }
  site.top = state[abi.stackPointer];
  Summary summary = site.summary;
  if (callee && summary.kind == Summary::Kind::Returns &&
      (purpose == Purpose::Survey || keepsFrameInScratch(state)))
    site.summary.spares = summary.spares = summary.spares | surroundings.sparedBy(*callee);

  const RegisterSet links = scratchCopiesOfLink(state);
  site.endangersLink = !links.empty() && (links & summary.spares).empty();
  if (!links.empty() && corrections.sparesLink(graph.nodes[id].at.address))
    summary.spares = summary.spares | links;
  if (recorder)
    body.linkHolders = body.linkHolders | (links & summary.spares);

  if (summary.kind == Summary::Kind::Returns && !recorder)
    isAbandoned |= isHasty ? abi.hasLinkRegister() && !state.holds(Value::entry(abi.returnAddress))
                           : purpose == Purpose::Survey && summary.spares.empty();

  if (summary.kind == Summary::Kind::Jump && callee) {
    push(state);
    branch(id, *callee, state);
    return false;
  }
  State atCallee;
  if (summary.kind == Summary::Kind::Inline && callee) {
    atCallee = state;
    push(atCallee);
  }
  if (recorder)
    noteArgument(state);
  const std::optional<Value> allocated = stackAfterProbe(summary, machine, state);
  machine.clobberForCall(machine.scratch - summary.spares, state);
  const auto holdsFrame = [&](Register reg) { return machine.isOnStack(state[reg]); };
  if (recorder && summary.spares.any(holdsFrame)) {
    // To a debugger, a caller's scratch registers are lost even if the callee spares them.
    State strict = state;
    machine.clobberForCall(summary.spares, strict);
    recorder->call(readRule(strict, abi, machine.habits).isKnown() ? strict : state);
    machine.touchedFrame = true;
  } else if (recorder) {
    recorder->call(state);
  }

  if (recorder)
    recorder->offerFrame(state, summary.kind == Summary::Kind::Inline);
  if (!atCallee.registers.empty()) {
    state = std::move(atCallee);
    return callInline(id, *callee, state);
  }
  if (recorder) {
    if (callee)
      body.callees.push_back(*callee);
    const Value &top = state[abi.stackPointer];
    body.evidence.oddities +=
        !summary.isProved && top.isEntryOf(abi.stackPointer) && !isAlignedForCall(top, abi);
  }
  if (allocated)
    machine.set(abi.stackPointer, *allocated, state);
  const unsigned inferred =
      site.popsByAlignment && isAlignedForCall(site.top, abi) ? *site.popsByAlignment : 0;
  if (const unsigned pops =
          summary.pops + std::max(inferred, corrections.extraPop(graph.nodes[id].at.address)))
    machine.set(abi.stackPointer, machine.arithmetic.add(state[abi.stackPointer], pops), state);
  return resume(id, state);
}

bool Flow::callInline(NodeId id, CodeAddress callee, State &state) {
  const Value returnAddress =
      machine.arithmetic.constant(graph.nodes[id].following().withModeBit());
  // The registers that a helper saves and restores are not its caller's to save.
  const Habits habits = machine.habits;
  std::vector<Address> *references = std::exchange(machine.references, nullptr);
  Value target;
  const Instruction *last = runStraightThrough(callee, decoder, machine, state, target);
  machine.habits = habits;
  machine.references = references;
  machine.touchedFrame = true;

  if (recorder)
    body.callees.push_back(callee);
  if (target == returnAddress)
    return resume(id, state);
  jump(id, *last, target, state);
  return false;
}

/// Decides whether what follows the call or trap `id` belongs to it.
bool Flow::resume(NodeId id, const State &state) {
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
                     !corrections.neverReturns(graph.nodes[id].at.address) &&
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
    site.comesBack |= next && at == following && !isEnd() && purpose <= Purpose::Attempt &&
                      dropsArguments(*next, abi) &&
                      !corrections.neverReturns(graph.nodes[id].at.address);
  }
  if (!site.comesBack)
    noteDeadEnd({site.resumesAt, following.mode}, state);
  return site.comesBack;
}

void Flow::noteDeadEnd(CodeAddress next, const State &state) {
  if (recorder && graph.find(next.address) == noNode && !surroundings.isBoundary(next.address))
    recorder->donate(Donor::Kind::DeadEnd, next, state);
}

bool Flow::systemCall(State &state) {
  const SystemCalls &calls = abi.systemCalls;
  const Value number = state[calls.number];
  const auto isOneOf = [&](const std::vector<std::int64_t> &numbers) {
    return number.is(Value::Kind::Constant) && llvm::is_contained(numbers, number.offset);
  };
  const bool isClone = isOneOf(calls.clones) && state[calls.secondArgument] != Value::constant(0);
  machine.set(calls.result, isClone ? Value::of(Value::Kind::CloneResult) : Value{}, state);
  return !isOneOf(calls.exits);
}

Summary Flow::summaryOfImport(const Value &import) {
  const PointerSlot &slot =
      machine.image.pointerSlots.at(machine.arithmetic.toAddress(import.offset));
  if (isKnownNeverToReturn(slot.symbol))
    return {.kind = Summary::Kind::NeverReturns};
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
RegisterSet Flow::scratchCopiesOfLink(const State &state) const {
  const Value returnAddress = Value::entry(abi.returnAddress);
  RegisterSet copies;
  if (abi.hasLinkRegister() && !state.slotHolding(returnAddress))
    for (const Register reg : machine.scratch)
      if (state[reg] == returnAddress)
        copies.insert(reg);
  return copies;
}

/// Hand-written code knows which registers its own subroutines leave alone, and so does GCC.
bool Flow::keepsFrameInScratch(const State &state) const {
  if (abi.hasLinkRegister() && !state.slotHolding(Value::entry(abi.returnAddress)))
    return !scratchCopiesOfLink(state).empty();
  // The size of a large frame is too long for an immediate, and may be kept across a call.
  const auto isSize = [&](Register reg) {
    return state[reg].is(Value::Kind::Constant) && llvm::isInt<32>(state[reg].offset) &&
           std::abs(state[reg].offset) >= largeFrame;
  };
  if (looksForFrameSize && machine.scratch.any(isSize))
    return true;
  const auto anchors = [&](Register reg) { return state[reg].isEntryOf(abi.stackPointer); };
  return !anchors(abi.stackPointer) && !abi.calleeSaved.any(anchors) &&
         machine.scratch.any(anchors);
}

void Flow::noteArgument(const State &state) {
  if (body.codeArgument)
    return;
  const Slot *pushed = state.slotAt(state[abi.stackPointer]);
  Value argument = pushed ? pushed->value : Value{};
  if (abi.firstArgument != noRegister)
    argument = state[abi.firstArgument];
  std::optional<Address> pointer;
  if (argument.is(Value::Kind::Constant))
    pointer = machine.arithmetic.toAddress(argument.offset);
  else if (argument.is(Value::Kind::Import))
    pointer = machine.image.readPointer(machine.arithmetic.toAddress(argument.offset));
  if (pointer && machine.image.isCode(abi.codeAddress(*pointer).address))
    body.codeArgument = abi.codeAddress(*pointer);
}

} // namespace clew
