// What the commonest x86 instructions do, whether Capstone decoded them or Clew did.
#pragma once

#include "disasm/cpus/x86/x86.h"
#include "disasm/isa/lifter.h"

namespace clew::x86 {

/// An operand as the instruction spells it.
struct Place {
  enum class Kind : std::uint8_t { Register, Memory, Immediate };

  Kind kind = Kind::Register;
  std::uint8_t size = 0;
  /// Whether its value or its address is not followed, as for `%ah`, `%xmm0` and `%fs:0`.
  bool isOpaque = false;
  /// The register, the address or the number.
  Operand value;

  bool isMemory() const { return kind == Kind::Memory; }
  Register reg() const { return kind == Kind::Register ? value.base : noRegister; }
  bool isRegisterOf(const Place &other) const {
    return reg() != noRegister && reg() == other.reg() && isOpaque == other.isOpaque;
  }
};

/// The first eight are in the order of their encoding.
enum class Arithmetic : std::uint8_t { Add, Or, Adc, Sbb, And, Sub, Xor, Cmp, Shl };

class Operations {
public:
  Operations(unsigned word, Lifting &out) : word(word), out(out) {}

protected:
  using Kind = Effect::Kind;

  Operand address(const Place &place) { return place.isOpaque ? unknown() : place.value; }

  Operand read(const Place &place, bool isSigned = false) {
    if (!place.isMemory())
      return place.isOpaque ? unknown() : place.value;
    out.load(temporary, address(place), place.size, isSigned);
    return Operand::of(temporary);
  }

  void write(const Place &place, Operand value) {
    // musl's `clone` makes its number so:
    //     xor %eax, %eax; mov $56, %al
    if (place.size == 1 && place.reg() == ax && !place.isOpaque && value.base == noRegister &&
        value.index == noRegister) {
      out.compute(Kind::And, temporary, ax, Operand::constant(~0xff));
      out.compute(Kind::Or, ax, temporary, Operand::constant(value.offset & 0xff));
    } else if (place.size < 4) {
      clobber(place);
    } else if (place.isMemory()) {
      out.assign(temporary, value);
      out.store(address(place), temporary, place.size);
    } else {
      out.assign(place.reg(), value, place.size == word ? 0 : place.size);
    }
  }

  void clobber(const Place &place) {
    if (place.isMemory())
      out.store(address(place), noRegister, place.size);
    else
      out.clobber(place.reg());
  }

  void push(Register source, unsigned size) {
    out.store(Operand::of(sp, -std::int64_t{size}), source, size);
    out.adjust(sp, -std::int64_t{size});
  }
  void push(const Place &source, unsigned size) {
    out.assign(temporary, read(source));
    push(temporary, size);
  }

  void pop(Register target, unsigned size) {
    out.load(target, Operand::of(sp), size);
    out.adjust(sp, size);
  }
  void pop(const Place &target, unsigned size) {
    pop(temporary, size);
    write(target, Operand::of(temporary));
  }

  void move(const Place &target, const Place &source) {
    if (!load(target, source))
      write(target, read(source));
    // `mov edi, edi` opens a hot-patchable function; the others fill gaps.
    out.isPadding = word == 4 && target.size == word && target.reg() == si && source.reg() == si;
  }

  void widen(const Place &target, const Place &source, bool isSigned) {
    if (!isSigned && load(target, source))
      return;
    out.assign(temporary, read(source, isSigned), source.size, isSigned);
    write(target, Operand::of(temporary));
  }

  void loadAddress(const Place &target, const Place &source) {
    const Operand value = address(source);
    write(target, value);
    out.isPadding = target.size == word && value.base == target.reg() &&
                    value.index == noRegister && value.offset == 0;
  }

  void compare(const Place &left, const Place &right) {
    const Operand other = left.isRegisterOf(right) ? Operand::constant(0) : read(right);
    out.compare(left.isMemory() ? temporary : left.reg(), other, left.size);
  }

  void test(const Place &left, const Place &right) {
    left.isRegisterOf(right) ? compare(left, right) : out.clobberFlags();
  }

  void calculate(Arithmetic how, const Place &left, const Place &right) {
    if (how == Arithmetic::Cmp)
      return compare(left, right);
    out.clobberFlags();
    const bool isImmediate = right.kind == Place::Kind::Immediate;
    if (how == Arithmetic::Adc || how == Arithmetic::Sbb)
      return clobber(left);
    // Fences and stack probes, such as `lock or [rsp], 0`, touch the return address in place.
    if (isImmediate && right.value.offset == 0 && how != Arithmetic::And)
      return;
    if (left.reg() == noRegister || left.size < 4)
      return clobber(left);
    const Register target = out.flagsOf = left.reg();
    const Operand other = read(right);
    if (how == Arithmetic::Add)
      write(left, {.base = target, .index = other.base, .offset = other.offset});
    else if (left.isRegisterOf(right) && (how == Arithmetic::Xor || how == Arithmetic::Sub))
      write(left, Operand::constant(0));
    else if (how == Arithmetic::Sub)
      combine(Kind::Subtract, left, other);
    else if (how == Arithmetic::And || how == Arithmetic::Or)
      combine(how == Arithmetic::And ? Kind::And : Kind::Or, left, other);
    else if (how == Arithmetic::Shl && isImmediate)
      write(left, Operand::shifted(target, other.offset & 63));
    else
      clobber(left);
  }

  /// `code` is the low four bits of the opcode.
  void branch(unsigned code, Operand destination) {
    using enum Condition;
    // Nothing is drawn from overflow or parity.
    static constexpr std::array conditions{Overflow, Overflow,       Below,        AboveOrEqual,
                                           Equal,    NotEqual,       BelowOrEqual, Above,
                                           Negative, NotNegative,    Overflow,     Overflow,
                                           Less,     GreaterOrEqual, LessOrEqual,  Greater};
    out.transfer(Control::Jump, destination);
    out.condition = conditions[code % conditions.size()];
  }

  const unsigned word;
  Lifting &out;

private:
  Operand unknown() {
    out.clobber(secondTemporary);
    return Operand::of(secondTemporary);
  }

  /// The commonest instruction of all needs no temporary.
  bool load(const Place &target, const Place &source) {
    if (!source.isMemory() || target.size < 4)
      return false;
    out.load(target.reg(), address(source), source.size);
    return true;
  }

  void combine(Kind kind, const Place &left, Operand right) {
    if (left.size == word)
      return out.compute(kind, left.reg(), left.reg(), right);
    out.compute(kind, temporary, left.reg(), right);
    write(left, Operand::of(temporary));
  }
};

/// As Lifter::liftCommon, where a pointer has `word` bytes.
bool liftCommon(Window window, unsigned word, Lifting &out);

} // namespace clew::x86
