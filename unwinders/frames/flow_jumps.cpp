// The part of Flow that decides what a jump is: a branch, a return, a tail call or a switch.
#include "unwinders/frames/flow.h"

#include <llvm/Support/MathExtras.h>

namespace clew {
namespace {

/// For a table whose index has no known bound.
constexpr unsigned maxOpenEntries = 4096;
/// No function pops more arguments.
constexpr unsigned maxPop = 1024;

} // namespace

std::optional<CodeAddress> Flow::destination(const Node &node, ModeSwitch modeSwitch,
                                             const Value &target) const {
  if (!target.is(Value::Kind::Constant))
    return std::nullopt;
  CodeAddress result = abi.codeAddress(machine.arithmetic.toAddress(target.offset));
  if (modeSwitch != ModeSwitch::ByAddress) {
    const bool isCompressed =
        (node.at.mode == Mode::Compressed) != (modeSwitch == ModeSwitch::Toggle);
    result.mode = isCompressed ? Mode::Compressed : Mode::Standard;
  }
  return machine.image.isCode(result.address) ? std::optional(result) : std::nullopt;
}

void Flow::jump(NodeId id, const Instruction &instruction, const Value &target,
                const State &state) {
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

  if (known && (!isReturn || machine.isFrameless(state) ||
                graph.nodes[id].instruction->control == Control::Call))
    jumpDirectly(id, *known, state, false);
  else if (target.is(Value::Kind::Import))
    jumpToImport(id, target, state);
  else if (target.is(Value::Kind::TableEntry))
    jumpThroughTable(id, target, state);
  else
    jumpAnywhere(id, isReturn, state);
}

void Flow::jumpDirectly(NodeId id, CodeAddress target, const State &state, bool isConditional) {
  const bool isInside = neighbourhood.contains(target.address) &&
                        (target.address != neighbourhood.start || target == origin.address) &&
                        (target.address >= origin.address.address || purpose == Purpose::Attempt);
  if (isInside && target != origin.address)
    return branch(id, target, state);
  const bool isStart = target != origin.address && surroundings.isFunctionStart(target.address);
  if (machine.isFrameless(state)) {
    // A conditional branch far away is more often to a cold part, which may come back.
    const bool isFar = !isInside && !isConditional && purpose == Purpose::Analyse;
    if (purpose != Purpose::Probe && (isStart || isFar))
      return tailCall(id, target, state);
  } else if (isStart && !state.isOutermost) {
    if (corrections.blameExit(id, state[abi.stackPointer], false))
      return;
  } else if (isStart) {
    if (recorder)
      body.tailCallees.push_back(target);
    return;
  }
  branch(id, target, state);
}

bool Flow::restoresRegisters(const State &state) const {
  for (const Register reg : abi.calleeSaved)
    if (state[reg] != Value::entry(reg))
      return false;
  return true;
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
      !surroundings.isFunctionStart(stub.address))
    branch(id, stub, state);
}

void Flow::jumpAnywhere(NodeId id, bool isReturn, const State &state) {
  const Value &top = state[abi.stackPointer];
  const bool isMeasurable = top.isEntryOf(abi.stackPointer);
  if (isReturn && !machine.isFrameless(state)) {
    if (state.isOutermost)
      return;
    const Value before = machine.arithmetic.add(top, -std::uint64_t{abi.pushedByCall});
    popsCallersFrame |= isMeasurable ? before.offset > 0 : machine.usedCallersFrame;
    // With a stack pointer from elsewhere, this is how `longjmp` and its kin end.
    if (!corrections.blameExit(id, before, true) && (isMeasurable || machine.usedCallersFrame))
      contradict(isMeasurable ? std::optional(before.offset) : std::nullopt);
    return;
  }
  ++body.evidence.openJumps;
  if (!outcome && state.holds(Value::entry(abi.returnAddress)) &&
      (isMeasurable || machine.habits.frameRegister != noRegister || !graph.calls.empty()))
    outcome = Summary{};
  if (recorder)
    recorder->donate(Donor::Kind::Jump, graph.nodes[id].following(), state);
}

void Flow::jumpThroughTable(NodeId id, const Value &table, const State &state) {
  Switch &site = switches[id];
  if (site.table != table && !recorder) {
    site.table = table;
    site.state = state;
    site.entriesRead = 0;
    site.isOpen = table.count == 0;
    while (site.entriesRead < table.count && readEntry(id, site)) {
    }
  }
  if (table.count == 0 || site.entriesRead < table.count || site.leavesFunction)
    jumpAnywhere(id, false, state);
}

/// Follows the next entry of a table. False if the table has ended.
bool Flow::readEntry(NodeId id, Switch &site) {
  const Value &table = site.table;
  const unsigned size = 1U << table.log2Size;
  const Address address =
      machine.arithmetic.toAddress(table.offset + (Address{site.entriesRead} << table.log2Stride));
  const Image &image = machine.image;
  const auto entry =
      size == abi.pointerSize ? image.readPointer(address) : image.readInteger(address, size);
  if (!entry)
    return false;
  const std::uint64_t number = table.isSigned ? llvm::SignExtend64(*entry, 8 * size) : *entry;
  const Node &node = graph.nodes[id];
  const ModeSwitch modeSwitch = node.instruction->control == Control::Call
                                    ? ModeSwitch::ByAddress
                                    : node.instruction->modeSwitch;
  const std::optional<CodeAddress> target = destination(
      node, modeSwitch, machine.arithmetic.constant((number << table.shift) + table.addend()));
  if (!target)
    return false;

  const bool isStart = surroundings.isFunctionStart(target->address);
  if (table.count == 0) {
    const unsigned limit = site.state.guard != 0 ? site.state.guard : maxOpenEntries;
    const bool isNextObject =
        site.entriesRead > 0 && llvm::any_of(switches, [&](const auto &other) {
          return machine.arithmetic.toAddress(other.second.table.offset) == address;
        });
    const bool isTableOverrun =
        image.isCode(address) &&
        (graph.find(address) != noNode ||
         (target->address >= table.offset + 0ULL && target->address < address + size));
    if (site.entriesRead >= limit || isNextObject || isTableOverrun ||
        target->mode != node.at.mode || graph.splitsInstruction(target->address) || isStart)
      return false;
    // Only a range check vouches for an entry that leads far away, as to a cold part.
    if (site.state.guard == 0) {
      const AddressRange around = surroundings.neighbourhoodOf(node.at.address);
      // A table that a function without a frame jumps through may as well hold other functions.
      if (!around.contains(target->address) ||
          target->address < std::min(origin.address.address, node.at.address))
        return false;
      body.assumedExtent = neighbourhood;
    }
  }

  ++site.entriesRead;
  if (image.isCode(address))
    machine.literals.push_back({address, address + size});
  if (!site.seen.insert(target->address).second)
    return true;
  // A case that cannot happen may point at the end of the function, which is the next one's start.
  if (isStart) {
    site.leavesFunction |= machine.isFrameless(site.state);
  } else if (const NodeId to = reach(id, *target, site.state); to != noNode) {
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
