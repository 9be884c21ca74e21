// The part of Interpreter that follows jump tables:
//
//     cmp $5, %edi; ja default; lea table(%rip), %rdx; movslq (%rdx,%rdi,4), %rax
//     add %rdx, %rax; jmp *%rax
#include "unwinders/analysis/solver/interpreter.h"

#include <llvm/Support/MathExtras.h>

namespace clew {
namespace {

/// For a table whose index has no known bound.
constexpr unsigned maxOpenEntries = 1 << 20;

} // namespace

void Interpreter::jumpThroughTable(NodeId id, const Value &table, const State &state) {
  Switch &site = solution.switches[id];
  if (site.table != table && pass != Pass::Replay) {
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
std::optional<CodeAddress> Interpreter::nextTarget(const Node &node, const Switch &site) const {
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

AddressRange Interpreter::nextEntry(const Switch &site) const {
  const Address start = machine.arithmetic.toAddress(
      site.table.offset + (Address{site.entriesRead} << site.table.form().log2Stride));
  return {start, start + (1U << site.table.form().log2Size)};
}

/// Whether a table of unknown length goes on with an entry that leads to `target`.
bool Interpreter::continuesTable(const Node &node, const Switch &site, CodeAddress target) {
  const AddressRange entry = nextEntry(site);
  const unsigned limit = site.table.count() != 0 ? site.table.count() : site.state.guard;
  if (site.entriesRead >= (limit != 0 ? limit : maxOpenEntries) ||
      assumptions.foreignEntries.contains(entry.start) || target.mode != node.at.mode ||
      graph.splitsInstruction(target.address) || isFunctionStart(target.address) ||
      surroundings.tablePartsWith(node.following().address - 1, target.address))
    return false;
  if (site.table.is(Value::Kind::Index))
    return site.table.count() != 0 || site.entriesRead == 0 ||
           (limit != 0 && !site.table.form().isLoose);
  const auto startsHere = [&](const auto &other) {
    return machine.arithmetic.toAddress(other.second.table.offset) == entry.start;
  };
  if (site.entriesRead > 0 &&
      (llvm::any_of(solution.switches, startsHere) || surroundings.startsTable(entry.start)))
    return false;
  const AddressRange soFar{machine.arithmetic.toAddress(site.table.offset), entry.end};
  if (graph.find(entry.start) != noNode || soFar.contains(target.address))
    return false;
  // Only a range check vouches for an entry that leads far back, as to a cold part. One that leads
  // far on is more likely to belong to the next function's table.
  if (site.table.count() == 0 && limit != 0 && target.address < problem.neighbourhood.start)
    return true;
  solution.assumesExtent = true;
  return surroundings.neighbourhoodOf(node.at.address).contains(target.address) &&
         target.address >= std::min(problem.origin.address.address, node.at.address);
}

/// Follows the next entry of a table. False if the table has ended.
bool Interpreter::readEntry(NodeId id, Switch &site) {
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
bool Interpreter::extendOpenTables() {
  for (auto &[id, site] : solution.switches) {
    const std::size_t before = graph.blocks.size();
    while (site.isOpen && graph.blocks.size() == before)
      site.isOpen = readEntry(id, site);
    if (graph.blocks.size() != before || graph.hasWork())
      return true;
  }
  return false;
}

} // namespace clew
