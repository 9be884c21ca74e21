// The part of Flow that decides what a jump is: a branch, a return, a tail call or a switch.
#include "disasm/microcontroller.h"
#include "unwinders/frames/flow.h"
#include "unwinders/frames/rule_reader.h"

#include <llvm/Support/MathExtras.h>

namespace clew {
namespace {

/// For a table whose index has no known bound.
constexpr unsigned maxOpenEntries = 1 << 20;
/// No function pops more arguments.
constexpr unsigned maxPop = 1024;

} // namespace

std::optional<CodeAddress> Flow::destination(const Node &node, ModeSwitch modeSwitch,
                                             const Value &target) const {
  if (!target.is(Value::Kind::Constant))
    return std::nullopt;
  const CodeAddress result =
      arrivalOf(abi, modeSwitch, node.at.mode, machine.arithmetic.toAddress(target.offset));
  return decoder.isCode(result.address) ? std::optional(result) : std::nullopt;
}

void Flow::jump(NodeId id, const Instruction &instruction, const Value &target,
                const State &state) {
  if (popSolver && equateAtExit(id, instruction, target, state))
    return;
  const bool isDirect =
      instruction.target.base >= programCounter && instruction.target.index == noRegister;
  const bool isReturn = instruction.control == Control::Return;
  const std::optional<CodeAddress> known =
      destination(graph.nodes[id], instruction.modeSwitch, target);
  if (isDirect) {
    if (known)
      return jumpDirectly(id, *known, state, instruction.condition != Condition::Always);
    // A branch to an undefined weak function is guarded, and never taken.
    ++body.evidence.oddities;
    return;
  }
  hasLostStack |= !state[abi.stackPointer].isEntryOf(abi.stackPointer) && isReturn;
  if (target == Value::entry(abi.returnAddress))
    return leave(id, state);

  // The target may have been known on an earlier visit, along a path that still exists.
  if (const auto site = switches.find(id); site != switches.end()) {
    site->second.state = state;
    for (const NodeId each : site->second.targets)
      propagate(id, each, state);
  }
  if (const NodeId earlier = graph.nodes[id].taken; earlier != noNode && !known)
    propagate(id, earlier, state);

  // An RTOS starts a task so: it moves to the task's stack, and jumps to its function.
  if (known && microcontrollerOf(abi) &&
      readRule(state, abi, machine.habits).unknown == Reason::StackPointerLost) {
    if (recorder)
      body.tailCallees.push_back(*known);
    return;
  }
  if (known && (!isReturn || machine.isFrameless(state) ||
                graph.nodes[id].instruction->control == Control::Call))
    jumpDirectly(id, *known, state, false);
  else if (target.is(Value::Kind::Import))
    jumpToImport(id, target, state);
  else if (target.is(Value::Kind::TableEntry) || (target.is(Value::Kind::Index) && target.count()))
    jumpThroughTable(id, target, state);
  else
    jumpAnywhere(id, isReturn, state);
}

void Flow::jumpDirectly(NodeId id, CodeAddress target, const State &state, bool isConditional) {
  const bool isInside = neighbourhood.contains(target.address) &&
                        (target.address != neighbourhood.start || target == origin.address) &&
                        (target.address >= origin.address.address || purpose == Purpose::Attempt);
  if (recorder && !isConditional && machine.isFrameless(state))
    recorder->jumpWithoutFrame(target.address);
  if (isInside && target != origin.address) {
    branch(id, target, state);
    Node &node = graph.nodes[id];
    node.branchesNearby = isConditional && node.taken != noNode;
    return;
  }
  const bool isStart = target != origin.address && isFunctionStart(target.address);
  if (machine.isFrameless(state)) {
    // A conditional branch far away is more often to a cold part, which may come back.
    const bool isFar = !isInside && !isConditional && purpose == Purpose::Analyse;
    if (purpose <= Purpose::Attempt && (isStart || isFar))
      return tailCall(id, target, state);
  } else if (isStart && !state.isOutermost) {
    if (corrections.blameExit(id, state[abi.stackPointer], false))
      return;
  } else if (isStart && !isConditional) {
    if (recorder)
      body.tailCallees.push_back(target);
    return;
  }
  branch(id, target, state);
}

bool Flow::restoresRegisters(const State &state) const {
  return !keepsRegisters ||
         !abi.calleeSaved.any([&](Register reg) { return state[reg] != Value::entry(reg); });
}

void Flow::tailCall(NodeId /*id*/, CodeAddress callee, const State &state) {
  if (!recorder)
    return;
  ++(restoresRegisters(state) ? body.evidence.confirmations : body.evidence.oddities);
  body.tailCallees.push_back(callee);
  noteArgument(state);
}

/// A jump to the return address.
void Flow::leave(NodeId id, const State &state) {
  const Value &top = state[abi.stackPointer];
  if (state.isOutermost)
    return;
  const bool isMeasurable = top.isEntryOf(abi.stackPointer);
  const std::int64_t pops = isMeasurable ? top.offset - abi.pushedByCall : 0;
  if (pops < 0 || pops > maxPop || (pops > 0 && abi.hasLinkRegister())) {
    if (!corrections.blameExit(id, top, true))
      contradict(pops);
    return;
  }
  ++(restoresRegisters(state) ? body.evidence.confirmations : body.evidence.oddities);
  body.evidence.returns |= isMeasurable;
  if (firstReturn == noNode) {
    firstReturn = id;
    outcome = {.isProved = isMeasurable, .pops = static_cast<std::uint16_t>(pops)};
  }
}

void Flow::jumpToImport(NodeId id, const Value &import, const State &state) {
  const bool isFrameless = machine.isFrameless(state);
  if (!isFrameless && !state.isOutermost &&
      corrections.blameExit(id, state[abi.stackPointer], false))
    return;
  ++body.evidence.openJumps;
  if (purpose == Purpose::Probe) {
    const Summary summary = summaryOfImport(import);
    if (!outcome && summary.kind != Summary::Kind::NeverReturns)
      outcome = summary;
    return;
  }
  body.evidence.confirmations += isFrameless && restoresRegisters(state);
  if (recorder)
    noteArgument(state);
  // Until it is bound, the slot points to a stub that calls the loader.
  const Address address = machine.arithmetic.toAddress(import.offset);
  const PointerSlot &slot = machine.image.pointerSlots.at(address);
  const Address unbound = machine.image.readInteger(address, abi.pointerSize).value_or(0);
  const CodeAddress stub = abi.codeAddress(unbound);
  if (unbound != slot.target && machine.image.isCode(stub.address) &&
      !isFunctionStart(stub.address))
    branch(id, stub, state);
}

void Flow::jumpAnywhere(NodeId id, bool isReturn, const State &state) {
  const Value &top = state[abi.stackPointer];
  const bool isMeasurable = top.isEntryOf(abi.stackPointer);
  // Where the stack pointer was before the return, which may also pop arguments.
  const Value before = abi.hasLinkRegister() || !isMeasurable ? top : machine.lastLoaded;
  if (isMeasurable && top.offset > 0 && top.offset <= maxPop)
    body.evidence.poppedBeforeJump = top.offset;
  // A retpoline jumps by storing its target on the stack and returning.
  const bool isDisguisedJump = machine.isFrameless(state) &&
                               (abi.hasLinkRegister() || machine.lastStored == machine.lastLoaded);
  if (isReturn && !isDisguisedJump) {
    if (state.isOutermost)
      return;
    popsCallersFrame |= isMeasurable ? before.offset > 0 : machine.usedCallersFrame;
    // With a stack pointer from elsewhere, this is how `longjmp` and its kin end.
    if (!corrections.blameExit(id, before, true) && (isMeasurable || machine.usedCallersFrame))
      contradict(isMeasurable ? std::optional(before.offset) : std::nullopt);
    return;
  }
  ++body.evidence.openJumps;
  const auto anchors = [&](Register reg) { return state[reg].isEntryOf(abi.stackPointer); };
  if (!outcome && state.holds(Value::entry(abi.returnAddress)) &&
      (isMeasurable || abi.framePointers.any(anchors)))
    outcome = Summary{};
  // A jump that has left this frame for another, as a `raise` does, leads to no code near it.
  if (recorder && readRule(state, abi, machine.habits).unknown != Reason::StackPointerLost)
    recorder->donate(Donor::Kind::Jump, graph.nodes[id].following(), state);
}

void Flow::jumpThroughTable(NodeId id, const Value &table, const State &state) {
  Switch &site = switches[id];
  if (site.table != table && !recorder) {
    site.table = table;
    site.state = state;
    site.entriesRead = 0;
    site.isOpen = !table.hasExactCount();
    while (!site.isOpen && site.entriesRead < table.count() && readEntry(id, site)) {
    }
  }
  if (!table.hasExactCount() || site.entriesRead < table.count() || site.leavesFunction)
    jumpAnywhere(id, false, state);
}

/// Where the next entry of a table leads. With an Index, the table is one of instructions.
std::optional<CodeAddress> Flow::nextTarget(const Node &node, const Switch &site) const {
  const Value &table = site.table;
  const bool isInlined = node.instruction->control == Control::Call;
  const ModeSwitch modeSwitch = isInlined ? ModeSwitch::ByAddress : node.instruction->modeSwitch;
  const auto at = [&](std::uint64_t number, std::uint64_t addend) {
    return destination(node, modeSwitch,
                       machine.arithmetic.constant((number << table.form().shift) + addend));
  };
  if (table.is(Value::Kind::Index))
    return at(site.entriesRead, table.offset);
  const AddressRange entry = nextEntry(site);
  const auto number = entry.size() == abi.pointerSize
                          ? machine.image.readPointer(entry.start)
                          : machine.image.readInteger(entry.start, entry.size());
  if (!number)
    return std::nullopt;
  return at(table.form().isSigned ? llvm::SignExtend64(*number, 8 * entry.size()) : *number,
            table.addend());
}

AddressRange Flow::nextEntry(const Switch &site) const {
  const Address start = machine.arithmetic.toAddress(
      site.table.offset + (Address{site.entriesRead} << site.table.form().log2Stride));
  return {start, start + (1U << site.table.form().log2Size)};
}

/// Whether a table of unknown length goes on with an entry that leads to `target`.
bool Flow::continuesTable(const Node &node, const Switch &site, CodeAddress target) {
  const AddressRange entry = nextEntry(site);
  const unsigned limit = site.table.count() != 0 ? site.table.count() : site.state.guard;
  if (site.entriesRead >= (limit != 0 ? limit : maxOpenEntries) ||
      corrections.isPastTable(entry.start) || target.mode != node.at.mode ||
      graph.splitsInstruction(target.address) || isFunctionStart(target.address))
    return false;
  if (site.table.is(Value::Kind::Index))
    return true;
  const auto startsHere = [&](const auto &other) {
    return machine.arithmetic.toAddress(other.second.table.offset) == entry.start;
  };
  if (site.entriesRead > 0 &&
      (llvm::any_of(switches, startsHere) || surroundings.startsTable(entry.start)))
    return false;
  const AddressRange soFar{machine.arithmetic.toAddress(site.table.offset), entry.end};
  if (graph.find(entry.start) != noNode || soFar.contains(target.address))
    return false;
  // Only a range check vouches for an entry that leads far back, as to a cold part. One that leads
  // far on is more likely to belong to the next function's table.
  if (site.table.count() == 0 && limit != 0 && target.address < neighbourhood.start)
    return true;
  body.assumesExtent = true;
  return surroundings.neighbourhoodOf(node.at.address).contains(target.address) &&
         target.address >= std::min(origin.address.address, node.at.address);
}

/// Follows the next entry of a table. False if the table has ended.
bool Flow::readEntry(NodeId id, Switch &site) {
  const std::optional<CodeAddress> target = nextTarget(graph.nodes[id], site);
  if (!target || (!site.table.hasExactCount() && !continuesTable(graph.nodes[id], site, *target)))
    return false;
  const AddressRange entry = nextEntry(site);
  if (site.table.is(Value::Kind::TableEntry) && machine.image.isCode(entry.start))
    machine.literals.push_back(entry);
  ++site.entriesRead;
  if (!site.seen.insert(target->address).second)
    return true;
  // A case that cannot happen may point at the end of the function, which is the next one's start.
  if (isFunctionStart(target->address)) {
    site.leavesFunction |= machine.isFrameless(site.state);
  } else if (const NodeId to = reach(id, *target, site.state); to != noNode) {
    Node &arm = graph.nodes[to];
    if (!site.table.hasExactCount() && site.entriesRead > 1 &&
        (arm.block == noNode || areIncompatible(site.state, graph.blocks[arm.block]->state)))
      arm.guessedEntry = entry.start;
    site.targets.push_back(to);
    propagate(id, to, site.state);
  }
  return true;
}

/// A table of unknown length is read an entry at a time, after all other code. What each entry
/// leads to may show where the table ends.
bool Flow::extendOpenTables() {
  for (auto &[id, site] : switches) {
    const std::size_t before = graph.blocks.size();
    while (site.isOpen && graph.blocks.size() == before)
      site.isOpen = readEntry(id, site);
    if (graph.blocks.size() != before || graph.hasWork())
      return true;
  }
  return false;
}

} // namespace clew
