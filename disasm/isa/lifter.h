// What a CPU implements: bytes in, one Instruction out.
#pragma once

#include "disasm/isa/instruction.h"
#include "disasm/isa/shape.h"

#include <llvm/ADT/SmallVector.h>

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
    pending.push_back({Effect::Kind::Load, reg, noRegister, narrow(size), isSigned, address});
  }
  void store(Operand address, Register source, unsigned size) {
    pending.push_back({Effect::Kind::Store, noRegister, source, narrow(size), false, address});
  }
  void compare(Register source, Operand operand) {
    pending.push_back({.kind = Effect::Kind::Compare, .source = source, .operand = operand});
  }
  void clobberFlags() { compare(noRegister, {}); }
  void transfer(Control how, Operand where, ModeSwitch mode = ModeSwitch::Keep) {
    control = how;
    target = where;
    modeSwitch = mode;
  }

  llvm::SmallVector<Effect, 20> pending;

private:
  static std::uint8_t narrow(unsigned size) { return std::min(size, 255U); }
  void write(const Effect &effect) {
    if (effect.target != noRegister)
      pending.push_back(effect);
  }
};

/// Not thread-safe: each thread makes its own.
class Lifter {
public:
  virtual ~Lifter() = default;

  /// Lifts the instruction that `bytes` starts with. False if there is none.
  virtual bool lift(llvm::ArrayRef<std::uint8_t> bytes, Mode mode, Lifting &out) = 0;
  /// Only for speed.
  virtual Shape shapeOf(Window /*window*/, Mode /*mode*/) const { return {}; }
  /// The same instruction in assembly language.
  virtual std::string print(llvm::ArrayRef<std::uint8_t> bytes, CodeAddress at) = 0;
};

} // namespace clew
