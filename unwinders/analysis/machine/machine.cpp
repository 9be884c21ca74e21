#include "unwinders/analysis/machine/machine.h"

#include <llvm/Support/MathExtras.h>

namespace clew {
namespace {

using Kind = Value::Kind;

/// Past this many slots, only saved registers are added. It bounds the cost of a join.
constexpr unsigned maxSlots = 40;
/// How far from the entry point a C library has yet to run anything else.
constexpr unsigned startupBytes = 64;

RegisterSet scratchOf(const Architecture &abi) {
  // Code that needs the global pointer after a call restores it, so keeping it is never wrong.
  return RegisterSet::range(0, abi.registers.size() - 1) - abi.calleeSaved - abi.keptByCalls -
         RegisterSet{abi.stackPointer, abi.globalPointer, abi.signingState};
}

} // namespace

Machine::Machine(const Image &image)
    : image(image), abi(image.architecture), arithmetic(abi.pointerSize), scratch(scratchOf(abi)),
      stackPointer(abi.stackPointer) {}

Value Machine::readProgramCounter(Register form) const {
  if (form == programCounter)
    return arithmetic.constant(pc);
  return arithmetic.constant(form == alignedProgramCounter ? pc & ~Address{3}
                                                           : (pc + 4) & ~Address{0x0fffffff});
}

[[gnu::noinline]] Value Machine::evaluateIndexed(const Operand &operand, const State &state) const {
  Value value = read(operand.base, state);
  const Value index = read(operand.index, state);
  // Doubling by addition is how an index is often scaled.
  if (operand.index == operand.base && operand.shift == 0)
    value = arithmetic.shiftLeft(value, 1);
  else if (index.isEntryOf(abi.globalPointer) && image.globalPointer && value.is(Kind::TableEntry))
    value = arithmetic.add(value, *image.globalPointer);
  else if (operand.shift == 0 && (index.isAllocationOf(value) || value.isAllocationOf(index)))
    value = arithmetic.add(Value::entry(stackPointer, value.offset), index.offset);
  else if (index.is(Kind::Granules) && isOnStack(value))
    value = addGranules(value, arithmetic.shiftLeft(index, operand.shift).offset);
  else
    value = arithmetic.add(value, arithmetic.shiftLeft(index, operand.shift));
  return arithmetic.add(value, operand.offset);
}

Value Machine::evaluateAddress(const Operand &operand, const State &state) const {
  Value address = evaluate(operand, state);
  if (address.isEntryOf(abi.globalPointer) && image.globalPointer)
    return arithmetic.constant(*image.globalPointer + address.offset);
  if (!address.is(Kind::Unknown) || operand.index == noRegister || operand.shift != 0)
    return address;
  // A table of bytes, at an index that is not known.
  const Value base = read(operand.base, state);
  if (base.is(Kind::Constant))
    return arithmetic.add(Value::of(Kind::Index, base.offset), operand.offset);
  return address;
}

Value Machine::addGranules(const Value &base, std::int64_t more) const {
  if ((!base.isScaled() && !base.isEntryOf(stackPointer)) || !llvm::isInt<16>(more))
    return {};
  const std::int64_t granules = (base.isScaled() ? base.tag() : 0) + more;
  return granules == 0 ? Value::entry(stackPointer, base.offset)
                       : Value::scaled(static_cast<std::int32_t>(granules), base.offset);
}

Value Machine::compute(const Effect &effect, const State &state) const {
  const Value source = read(effect.source, state);
  const Value operand = evaluate(effect.operand, state);
  switch (effect.kind) {
  case Effect::Kind::Subtract:
    // csrr t0, vlenb; slli t0, t0, 1; sub sp, sp, t0
    if (operand.is(Kind::Granules) && isOnStack(source))
      return addGranules(source, arithmetic.wrap(-std::uint64_t(operand.offset)));
    return arithmetic.subtract(source, operand);
  case Effect::Kind::AddGranules:
    return effect.source == noRegister ? Value::of(Kind::Granules, operand.offset)
                                       : addGranules(source, operand.offset);
  case Effect::Kind::Multiply:
    return arithmetic.multiply(source, operand);
  case Effect::Kind::And:
    return arithmetic.bitAnd(source, operand);
  case Effect::Kind::Or:
    return arithmetic.bitOr(source, operand);
  default:
    return arithmetic.shiftRight(source, operand);
  }
}

[[gnu::noinline]] void Machine::noteResult(const Effect &effect, Value result) {
  if (effect.target == stackPointer && isOnStack(result) && effect.kind != Effect::Kind::Load)
    for (const Register from : RegisterSet{effect.source, effect.operand.base} & abi.framePointers)
      registerUse.frameRegister = from;
  if (references && effect.target < temporary && result.is(Kind::Constant) &&
      image.regionAt(arithmetic.toAddress(result.offset)))
    references->push_back(arithmetic.toAddress(result.offset));
}

/// Assembly may keep nothing of a variable-sized frame but the size that it subtracts.
void Machine::noteAllocation(const Effect &effect, State &state) const {
  const Operand &amount = effect.operand;
  const Register size = amount.base == noRegister ? amount.index : amount.base;
  if (size >= temporary || (amount != Operand::of(size) && amount != Operand::shifted(size, 0)))
    return;
  const Value &top = state[stackPointer];
  Value &held = state.registers[size];
  if (top.isEntryOf(stackPointer) && (held.is(Kind::Unknown) || held.is(Kind::Index)))
    held = {{.kind = Kind::Allocation, .tag = Value::fresh(pc).tag()}, top.offset};
}

void Machine::assign(const Effect &effect, State &state) {
  Value result = evaluate(effect.operand, state);
  if (effect.size != 0 && !result.is(Kind::Unknown))
    result = arithmetic.narrow(result, effect.size, effect.isSigned);
  // Lifters work addresses out in temporaries.
  if (effect.operand.index != noRegister && effect.target >= temporary && result.is(Kind::Unknown))
    result = evaluateAddress(effect.operand, state);
  setResult(effect, result, state);
}

void Machine::applyLoad(const Effect &effect, State &state) {
  const Value result =
      load(evaluateAddress(effect.operand, state), effect.size, effect.isSigned, state);
  // The range check was for this table, and says nothing of the next.
  if (result.is(Kind::TableEntry) && result.count() != 0)
    state.guard = 0;
  // V8's bytecode handlers call code that pops its arguments, and leave by a jump:
  //     push %rbp; mov %rsp, %rbp; ...; call builtin; mov (%rbp), %rbp; add $40, %rsp; jmp *%rcx
  if (effect.operand.base == effect.target && result.isEntryOf(effect.target) &&
      abi.framePointers.contains(effect.target))
    registerUse.frameRegister = effect.target;
  setResult(effect, result, state);
}

[[gnu::noinline]] void Machine::applyArithmetic(const Effect &effect, State &state) {
  const Value result = compute(effect, state);
  if (effect.kind == Effect::Kind::Subtract && effect.source == stackPointer)
    noteAllocation(effect, state);
  setResult(effect, result, state);
}

void Machine::setIfBelow(const Effect &effect, State &state) {
  compare(effect, state);
  set(effect.target, {}, state);
  state.comparison.result = effect.target;
}

void Machine::apply(const Effect &effect, State &state) {
  // Most effects start from a value that is not followed, and are soon dealt with.
  const auto isBlind = [&] {
    return effect.operand.index == noRegister && isUnknown(effect.operand.base, state);
  };
  switch (effect.kind) {
  case Effect::Kind::Compare:
    return compare(effect, state);
  case Effect::Kind::SetIfBelow:
    return setIfBelow(effect, state);
  case Effect::Kind::Store:
    if (!isBlind())
      store(effect, state);
    return;
  case Effect::Kind::Clobber:
    // With a source, it happens only in a function that has written that register.
    if (effect.source == noRegister || registerUse.written.contains(effect.source))
      set(effect.target, {}, state);
    return;
  case Effect::Kind::Assign:
    return isBlind() ? set(effect.target, {}, state) : assign(effect, state);
  case Effect::Kind::Load:
    return isBlind() ? set(effect.target, {}, state) : applyLoad(effect, state);
  default:
    return applyArithmetic(effect, state);
  }
}

[[gnu::flatten]] void Machine::execute(const Instruction &instruction, Address address,
                                       State &state) {
  pc = address;
  temporaries = {};
  for (const Effect &effect : instruction.effects)
    apply(effect, state);
}

/// A pointer to a local is of no use to a rule while the stack pointer leads to the frame.
bool Machine::bearsOnRule(Register reg, const Value &value, const State &state) const {
  const Register sp = abi.stackPointer;
  return value.bearsOnFrame() && !(value.isEntryOf(sp) && state[sp].isEntryOf(sp) && reg != sp &&
                                   !abi.calleeSaved.contains(reg));
}

[[gnu::noinline]] void Machine::changeFrame(Register reg, Value value, State &state) {
  if (reg == stackPointer) {
    usedCallersFrame |= value.is(Kind::Entry) && abi.framePointers.contains(value.tag());
    if (!isOnStack(value))
      value = Value::fresh(pc);
    moveStackPointer(value, state);
  }
  touchedFrame =
      touchedFrame || bearsOnRule(reg, state[reg], state) || bearsOnRule(reg, value, state);
  state.registers[reg] = value;
}

/// What the stack pointer rises past is popped, and a signal may overwrite it. What was stored
/// below the stack pointer in the first place is in a red zone, and stays.
void Machine::moveStackPointer(const Value &value, State &state) const {
  const Value &old = state[abi.stackPointer];
  const std::int64_t from = old.hasBaseOf(value) ? old.offset : INT64_MIN;
  if (from < value.offset)
    llvm::erase_if(state.slots, [&](const Slot &slot) {
      // Assembly hides the caller's stack pointer in the red zone by pushing it and stepping back.
      const bool isHidden = value.is(Kind::Fresh) && slot.value.isEntryOf(abi.stackPointer) &&
                            slot.address == old &&
                            std::uint64_t(value.offset) - from == slot.size && lastLoaded != old;
      return slot.address.hasBaseOf(value) && slot.address.offset >= from &&
             slot.address.offset < value.offset && !isHidden;
    });
}

Value Machine::load(const Value &address, unsigned size, bool isSigned, const State &state) {
  if (isOnStack(address)) {
    lastLoaded = address;
    const Slot *slot = state.slotAt(address);
    return slot && slot->size == size ? slot->value : Value{};
  }
  if (address.is(Kind::Constant)) {
    const Address at = arithmetic.toAddress(address.offset);
    const Value value = loadConstant(at, size, isSigned);
    // As a process starts, even writable memory holds what the file says, such as where `main` is.
    const bool isUntouched = state.isOutermost && size == abi.pointerSize && image.entryPoint &&
                             pc - image.entryPoint->address < startupBytes;
    const Address initial = isUntouched ? image.readPointer(at).value_or(0) : 0;
    return value.is(Kind::Unknown) && initial != 0 ? arithmetic.constant(initial) : value;
  }
  if (address.is(Kind::Index) && (address.count() != 0 || !address.form().isLoose))
    return loadTableEntry(address, size, isSigned);
  if (address.is(Kind::TableEntry))
    return loadTableEntry(asIndex(address), size, isSigned);
  return {};
}

/// One table may hold indices into another, whose length its largest entry then gives.
[[gnu::noinline]] Value Machine::asIndex(const Value &entry) const {
  constexpr unsigned maxEntries = 1024;
  const Value::Form table = entry.form();
  Value::Form index{.kind = Kind::Index, .shift = table.shift};
  if (entry.hasExactCount() && table.count <= maxEntries) {
    std::uint64_t largest = 0;
    for (Address i = 0; i < table.count; ++i) {
      const Address at = arithmetic.toAddress(entry.offset + (i << table.log2Stride));
      largest = std::max(largest, image.readInteger(at, 1U << table.log2Size).value_or(UINT64_MAX));
    }
    index.count = Value::upTo(largest).count();
  }
  return {index, arithmetic.wrap(entry.addend())};
}

[[gnu::noinline]] Value Machine::loadConstant(Address address, unsigned size, bool isSigned) {
  const Region *region = image.regionAt(address);
  if (!region)
    return {};
  if (region->isCode)
    literals.push_back({address, std::min(address + size, region->range().end)});
  if (size == abi.pointerSize) {
    if (const auto found = image.pointerSlots.find(address); found != image.pointerSlots.end()) {
      const PointerSlot &slot = found->second;
      if (!slot.symbol.empty() || slot.isIndirect)
        return Value::of(Kind::Import, arithmetic.wrap(address));
      return region->isConstant && slot.target ? arithmetic.constant(*slot.target) : Value{};
    }
  }
  if (tracksEverySlot && size == abi.pointerSize && !region->isCode) {
    // A GOT opens with a few words that the loader keeps for itself. On RISC-V the first is -1.
    const bool isReserved = address - region->start < Address{3} * size;
    const std::uint64_t word = image.readInteger(address, size).value_or(0);
    if (!region->isConstant || (isReserved && (word == 0 || arithmetic.wrap(word) == -1)))
      return Value::of(Kind::Import, arithmetic.wrap(address));
    return arithmetic.constant(word);
  }
  if (!region->isConstant || size > abi.pointerSize)
    return {};
  const std::optional<std::uint64_t> number = image.readInteger(*region, address, size);
  // The loader also fills in words that have no relocation; in the file they are zero.
  if (!number || (*number == 0 && !region->isCode))
    return {};
  return arithmetic.narrow(arithmetic.constant(*number), size, isSigned);
}

[[gnu::noinline]] Value Machine::loadTableEntry(const Value &address, unsigned size,
                                                bool isSigned) const {
  const Region *region = image.regionAt(arithmetic.toAddress(address.offset));
  if (!region || !region->isConstant || size > abi.pointerSize || !std::has_single_bit(size))
    return {};
  const auto log2Size = static_cast<std::uint8_t>(llvm::Log2_32(size));
  // An index that was scaled out of sight still steps by whole entries.
  const Value::Form index = address.form();
  const bool isScaled = index.shift >= log2Size;
  return {{.kind = Kind::TableEntry,
           .log2Stride = isScaled ? index.shift : log2Size,
           .log2Size = log2Size,
           .isSigned = isSigned,
           .count = static_cast<std::uint16_t>(isScaled ? index.count : 0),
           .isLoose = isScaled && index.isLoose},
          address.offset};
}

[[gnu::noinline]] void Machine::store(const Effect &effect, State &state) {
  const Value address = evaluate(effect.operand, state);
  if (!isOnStack(address))
    return;
  const Value value = effect.source == noRegister ? Value{} : read(effect.source, state);
  lastStored = address;
  const auto isHit = [&](const Slot &slot) { return slot.overlaps(address, effect.size); };
  if (llvm::none_of(state.slots, isHit))
    return addSlot(address, value, effect.size, state);
  // A pointer that walks an array reaches a saved register only on a path that never runs.
  const Register base = effect.operand.base;
  const bool isDirect =
      effect.operand.index == noRegister &&
      (base == abi.stackPointer || base >= temporary || base == registerUse.frameRegister);
  for (const Slot &slot : state.slots) {
    if (!slot.value.is(Kind::Entry) || isOnStack(slot.value) || !isHit(slot))
      continue;
    if (!isDirect)
      return;
    if (slot.value == Value::entry(effect.source) && value.is(Kind::Unknown))
      savedAgain.insert(effect.source);
  }
  dropSlots(address, effect.size, state);
  addSlot(address, value, effect.size, state);
}

void Machine::dropSlots(const Value &address, unsigned size, State &state) {
  llvm::erase_if(state.slots, [&](const Slot &slot) {
    const bool overlaps = slot.overlaps(address, size);
    touchedFrame |= overlaps && slot.value.bearsOnFrame();
    return overlaps;
  });
}

void Machine::addSlot(const Value &address, const Value &value, unsigned size, State &state) {
  const bool isSave = value.is(Kind::Entry) && value.offset == 0;
  const unsigned wholeSize = isSave ? abi.registers[value.tag()].size : abi.pointerSize;
  if (value.is(Kind::Unknown) || size != wholeSize ||
      state.slots.size() >= (isSave ? 2 : 1) * maxSlots)
    return;
  // A prologue helper may be told the size of the frame in an argument.
  const bool isArgument = abi.frameHelpers.takeArguments &&
                          address == arithmetic.add(state[abi.stackPointer], -std::uint64_t{size});
  if (value.is(Kind::Constant) && !isArgument &&
      !image.regionAt(arithmetic.toAddress(value.offset)) &&
      arithmetic.toAddress(value.offset) != image.globalPointer)
    return;
  state.slots.push_back({address, value, size});
  touchedFrame |= value.bearsOnFrame();
}

void Machine::compare(const Effect &effect, State &state) const {
  Comparison &comparison = state.comparison;
  if (effect.source == noRegister) {
    comparison = {};
    return;
  }
  const Value other = evaluate(effect.operand, state);
  if (effect.source == comparison.result && other == Value::constant(0)) {
    comparison.isOfResult = true;
    return;
  }
  state.guard = 0;
  const auto real = [](Register reg) { return reg < temporary ? reg : noRegister; };
  comparison = {.left = real(effect.source)};
  if (effect.operand.index == noRegister && effect.operand.offset == 0)
    comparison.right = real(effect.operand.base);
  if (other.is(Kind::Constant) && llvm::isUInt<16>(other.offset)) {
    comparison.hasBound = true;
    comparison.bound = other.offset;
  } else if (const Value own = read(effect.source, state); own.is(Kind::Constant) &&
                                                           llvm::isUInt<16>(own.offset) &&
                                                           comparison.right != noRegister) {
    // li a5, 7; bltu a5, a0, default
    std::swap(comparison.left, comparison.right);
    comparison.hasBound = comparison.isMirrored = true;
    comparison.bound = own.offset;
  }
}

bool Machine::learnsFrom(Condition condition, const State &state) const {
  const Comparison &comparison = state.comparison;
  if (condition > Condition::NotEqual || comparison.isOfResult)
    return comparison.hasBound && (condition <= Condition::Below || condition == Condition::Above ||
                                   condition == Condition::BelowOrEqual);
  return comparison.left != noRegister &&
         (state[comparison.left].is(Kind::CloneResult) || comparison.left == abi.stackPointer ||
          comparison.right == abi.stackPointer);
}

void Machine::assume(Condition condition, State &state) {
  const Comparison comparison = state.comparison;
  if (comparison.isOfResult && condition <= Condition::NotEqual)
    condition = condition == Condition::Equal ? Condition::AboveOrEqual : Condition::Below;

  if (comparison.isMirrored && condition > Condition::NotEqual)
    condition =
        condition == Condition::AboveOrEqual ? Condition::BelowOrEqual : Condition::Overflow;

  if (condition == Condition::Equal && comparison.left != noRegister) {
    if (state[comparison.left].is(Kind::CloneResult) && comparison.hasBound &&
        comparison.bound == 0)
      state.isOutermost = touchedFrame = true;
    // A probe loop ends when the stack pointer meets a limit that was worked out before it.
    const Register limit = comparison.left == abi.stackPointer ? comparison.right : comparison.left;
    if (RegisterSet{comparison.left, comparison.right}.contains(abi.stackPointer) &&
        limit != noRegister && isOnStack(state[limit]))
      set(abi.stackPointer, state[limit], state);
  }

  if (!comparison.hasBound ||
      (condition != Condition::Below && condition != Condition::BelowOrEqual))
    return;
  const Value index =
      Value::upTo(std::uint64_t{comparison.bound} - (condition == Condition::Below));
  state.guard = index.count();
  if (comparison.left != noRegister && !state[comparison.left].bearsOnFrame())
    state.registers[comparison.left] = index;
}

void Machine::link(const Value &returnAddress, State &state) {
  if (abi.hasLinkRegister())
    return set(abi.returnAddress, returnAddress, state);
  const Value top = arithmetic.add(state[abi.stackPointer], -std::uint64_t{abi.pushedByCall});
  dropSlots(top, abi.pointerSize, state);
  state.slots.push_back({top, returnAddress, abi.pointerSize});
  set(abi.stackPointer, top, state);
}

void Machine::clobberForCall(RegisterSet clobbered, State &state) {
  Value *registers = state.registers.data();
  for (const Register reg : clobbered) {
    if (registers[reg].bearsOnFrame())
      touchedFrame |= bearsOnRule(reg, registers[reg], state);
    registers[reg] = {};
  }
  const auto isBelow = [top = state[stackPointer]](const Slot &slot) {
    return slot.address.offset < top.offset && slot.address.hasBaseOf(top);
  };
  const std::size_t before = state.slots.size();
  llvm::erase_if(state.slots, isBelow);
  touchedFrame |= state.slots.size() != before;
  state.comparison = {};
  state.guard = 0;
  lastStored = {};
}

bool Machine::isFrameless(const State &state) const {
  const Value top = Value::entry(abi.stackPointer);
  if (state[abi.stackPointer] != top || state.isOutermost)
    return false;
  const Slot *slot = abi.hasLinkRegister() ? nullptr : state.slotAt(top);
  return (slot ? slot->value : state[state.link == noRegister ? abi.returnAddress : state.link]) ==
         Value::entry(abi.returnAddress);
}

} // namespace clew
