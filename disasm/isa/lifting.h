// Builds instructions where they will stay, each followed by its effects.
#pragma once

#include "disasm/isa/instruction.h"

#include <llvm/Support/Allocator.h>

namespace clew {

/// An instruction under construction. Effects on noRegister are dropped, so that a lifter need not
/// ask whether a register is one that the analysis follows.
class Lifting : public Instruction {
public:
  void clobber(Register reg) { write({.kind = Effect::Kind::Clobber, .target = reg}); }
  void assign(Register reg, Operand value, unsigned size = 0, bool isSigned = false) {
    write({Effect::Kind::Assign, reg, noRegister, narrow(size), isSigned, value});
  }
  void adjust(Register reg, std::int64_t amount) { assign(reg, Operand::of(reg, amount)); }
  void compute(Effect::Kind kind, Register reg, Register source, Operand operand) {
    write({.kind = kind, .target = reg, .source = source, .operand = operand});
  }
  void load(Register reg, Operand address, unsigned size, bool isSigned = false) {
    // Kept even with no register to load, since it shows where literals are.
    add({Effect::Kind::Load, reg, noRegister, narrow(size), isSigned, address});
  }
  void store(Operand address, Register source, unsigned size) {
    add({Effect::Kind::Store, noRegister, source, narrow(size), false, address});
  }
  void compare(Register source, Operand operand, unsigned size = 0) {
    add({Effect::Kind::Compare, noRegister, source, narrow(size), false, operand});
  }
  void clobberFlags() { compare(noRegister, {}); }
  void transfer(Control how, Operand where, ModeSwitch mode = ModeSwitch::Keep) {
    control = how;
    target = where;
    modeSwitch = mode;
  }

private:
  friend class InstructionArena;

  /// ARM's `vldm` has the most: two for each of 32 registers, and a few more.
  static constexpr std::size_t maxEffects = 80;

  Lifting() { effects = {room(), std::size_t{0}}; }
  Effect *room() { return reinterpret_cast<Effect *>(this + 1); }
  static std::uint8_t narrow(unsigned size) { return std::min(size, 255U); }
  void add(const Effect &effect) {
    const std::size_t count = std::min(effects.size(), maxEffects - 1);
    std::construct_at(room() + count, effect);
    effects = {room(), count + 1};
  }
  void write(const Effect &effect) {
    if (effect.target != noRegister)
      add(effect);
  }
};

class InstructionArena {
public:
  InstructionArena() = default;
  InstructionArena(const InstructionArena &) = delete;
  InstructionArena &operator=(const InstructionArena &) = delete;

  /// It takes the place of the one before, unless that was kept.
  Lifting &start() {
    constexpr std::size_t largest = sizeof(Lifting) + Lifting::maxEffects * sizeof(Effect);
    if (left < largest) {
      left = slabSize / 2;
      next = static_cast<std::byte *>(slabs.Allocate(left, alignof(Lifting)));
    }
    return *new (next) Lifting;
  }
  /// For the one that was started last.
  const Instruction *keep(const Lifting &lifting) {
    const std::size_t size = sizeof(Lifting) + lifting.effects.size() * sizeof(Effect);
    next += size;
    left -= size;
    return &lifting;
  }
  void clear() {
    slabs.Reset();
    next = first.data();
    left = first.size();
  }

private:
  static constexpr std::size_t slabSize = 64 << 10;

  llvm::BumpPtrAllocatorImpl<llvm::MallocAllocator, slabSize> slabs;
  /// Most arenas are for a look at a few instructions.
  alignas(Lifting) std::array<std::byte, 4096> first;
  std::byte *next = first.data();
  std::size_t left = first.size();
};

} // namespace clew
