#include "unwinders/analysis/machine/state.h"

#include <llvm/ADT/STLExtras.h>

#include <cstring>

namespace clew {
namespace {

template <class Item>
bool areSame(const llvm::SmallVectorImpl<Item> &left, const llvm::SmallVectorImpl<Item> &right) {
  static_assert(std::has_unique_object_representations_v<Item>);
  if (left.size() != right.size())
    return false;
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): there is no padding, as asserted.
  return std::memcmp(left.data(), right.data(), left.size_in_bytes()) == 0;
}

Value common(const Value &mine, const Value &theirs) {
  Value::Form widened = mine.form();
  widened.count = theirs.count();
  widened.isLoose = theirs.form().isLoose;
  if (Value(widened, mine.offset) != theirs)
    return {};
  if (mine.count() == 0 || (theirs.count() != 0 && mine.count() >= theirs.count()))
    return mine;
  return theirs;
}

/// The copies of the caller's stack pointer that lie equally far from both states' stack pointers,
/// counted from `base`. Code that moves its stack pointer in a loop takes such a copy along.
llvm::SmallVector<Slot, 2> travellingSlots(const State &mine, const State &theirs,
                                           Register stackPointer, Value base) {
  llvm::SmallVector<Slot, 2> kept;
  for (const Slot &slot : mine.slots) {
    if (!slot.value.isEntryOf(stackPointer) || !slot.address.hasBaseOf(mine[stackPointer]))
      continue;
    base.offset =
        static_cast<std::int64_t>(std::uint64_t(slot.address.offset) - mine[stackPointer].offset);
    Value there = theirs[stackPointer];
    there.offset = static_cast<std::int64_t>(std::uint64_t(there.offset) + base.offset);
    if (const Slot *twin = theirs.slotAt(there); twin && twin->value == slot.value)
      kept.push_back({base, slot.value, slot.size});
  }
  return kept;
}

} // namespace

State State::atEntry(const Architecture &architecture, CodeAddress start) {
  State state;
  state.registers.resize(architecture.registers.size());
  // What a caller left in the other registers is of no use to an unwinder.
  for (const Register reg :
       architecture.calleeSaved | RegisterSet{architecture.stackPointer, architecture.globalPointer,
                                              architecture.signingState,
                                              architecture.profilingHook.link})
    state.registers[reg] = Value::entry(reg);
  const Value returnAddress = Value::entry(architecture.returnAddress);
  if (architecture.hasLinkRegister())
    state.registers[architecture.returnAddress] = returnAddress;
  else
    state.slots.push_back(
        {Value::entry(architecture.stackPointer), returnAddress, architecture.pointerSize});
  if (architecture.entryAddress != noRegister)
    state.registers[architecture.entryAddress] =
        Arithmetic(architecture.pointerSize).constant(start.withModeBit());
  return state;
}

State State::linkedThrough(Register link, const Architecture &architecture, CodeAddress start) {
  State state = atEntry(architecture, start);
  state.link = link;
  // What a trap interrupts may have anything in any register.
  if (link == architecture.trapLink)
    for (const Register reg : RegisterSet::range(0, architecture.coreRegisters.general.size() - 1))
      state.registers[reg] = Value::entry(reg);
  state.registers[link] = Value::entry(architecture.returnAddress);
  state.registers[architecture.returnAddress] = Value::entry(link);
  return state;
}

const Slot *State::slotAt(const Value &address) const {
  const auto *found = std::ranges::find(slots, address, &Slot::address);
  return found == slots.end() ? nullptr : found;
}

const Slot *State::slotHolding(const Value &value) const {
  const auto *found = std::ranges::find(slots, value, &Slot::value);
  return found == slots.end() ? nullptr : found;
}

bool State::holds(const Value &value) const {
  return slotHolding(value) || llvm::is_contained(registers, value);
}

bool State::sharesPlaceOf(const Value &value, const State &other) const {
  for (const Slot &slot : slots)
    if (const Slot *theirs = slot.value == value ? other.slotAt(slot.address) : nullptr)
      if (theirs->value == value)
        return true;
  for (const auto [mine, theirs] : llvm::zip(registers, other.registers))
    if (mine == value && theirs == value)
      return true;
  return false;
}

bool State::hasFrameOf(const State &other) const {
  const auto agree = [](const Value &mine, const Value &theirs) {
    return mine == theirs || !(mine.bearsOnFrame() || theirs.bearsOnFrame());
  };
  return isOutermost == other.isOutermost && areSame(slots, other.slots) &&
         (areSame(registers, other.registers) ||
          std::equal(registers.begin(), registers.end(), other.registers.begin(), agree));
}

void State::unsave(Register reg) {
  registers[reg] = Value::entry(reg);
  llvm::erase_if(slots, [&](const Slot &slot) { return slot.value == registers[reg]; });
}

bool State::join(const State &other, Register stackPointer, Address where) {
  bool changed = false;
  const auto update = [&](auto &field, const auto &value) {
    changed |= field != value;
    field = value;
  };
  const bool isRebased = registers[stackPointer] != other[stackPointer];
  llvm::SmallVector<Slot, 2> travelling;
  if (isRebased)
    travelling = travellingSlots(*this, other, stackPointer, Value::fresh(where));
  const Value *theirs = other.registers.data();
#pragma GCC unroll 4
  for (Value &mine : registers) {
    if (mine != *theirs && !mine.is(Value::Kind::Unknown)) [[unlikely]]
      update(mine, &mine == &registers[stackPointer] ? Value::fresh(where) : common(mine, *theirs));
    ++theirs;
  }
  const std::size_t before = slots.size();
  // Both sides nearly always wrote their slots in the same order.
  if (isRebased || !areSame(slots, other.slots)) {
    Slot *unsure = isRebased ? slots.begin() : std::ranges::mismatch(slots, other.slots).in1;
    const auto isLost = [&](const Slot &slot) {
      const Slot *twin = other.slotAt(slot.address);
      return !twin || *twin != slot ||
             (isRebased && slot.address.hasBaseOf(registers[stackPointer]));
    };
    slots.erase(std::remove_if(unsure, slots.end(), isLost), slots.end());
    slots.append(travelling);
  }
  if (comparison != other.comparison)
    update(comparison, Comparison{});
  if (guard != other.guard)
    guard = 0;
  update(holding, static_cast<Conditions>(holding & other.holding));
  update(isOutermost, isOutermost && other.isOutermost);
  return changed || slots.size() != before;
}

} // namespace clew
