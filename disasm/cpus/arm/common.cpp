#include "disasm/cpus/arm/common.h"

#include "disasm/cpus/arm/arm.h"
#include "disasm/isa/encoding.h"

#include <llvm/Support/Endian.h>

namespace clew::arm {
namespace {

class CommonEncoding : InstructionBits {
public:
  CommonEncoding(std::uint32_t word, unsigned size, Lifting &out)
      : InstructionBits{word, 8 * size}, out(out) {
    out.size = size;
  }

  bool liftNarrow();
  bool liftWide();
  bool liftArm();

private:
  using Kind = Effect::Kind;
  /// Whatever writes it, and most of what reads it, is left to Capstone.
  static constexpr unsigned pc = 15;

  bool liftNarrowWithRegisters();
  bool liftWideBranch();
  bool liftWideImmediate();
  bool liftWideArithmetic(Operand right);
  bool liftWideAccess();

  void branch(std::int64_t distance, Condition condition = Condition::Always) {
    out.transfer(Control::Jump, Operand::of(programCounter, distance));
    out.condition = condition;
  }
  void access(bool isLoad, Register reg, Operand address, unsigned size) {
    out.assign(secondTemporary, address);
    accessNext(isLoad, reg, 0, size);
  }
  void accessNext(bool isLoad, Register reg, std::int64_t offset, unsigned size) {
    if (isLoad)
      out.load(reg, Operand::of(secondTemporary, offset), size);
    else
      out.store(Operand::of(secondTemporary, offset), reg, size);
  }
  void add(bool subtracts, Register target, Register left, Operand right, bool setsFlags) {
    if (subtracts)
      out.compute(Kind::Subtract, target, left, right);
    else
      out.assign(target, {left, right.base == noRegister ? right.index : right.base, right.shift,
                          right.offset});
    if (setsFlags) {
      out.flagsOf = target;
      out.clobberFlags();
    }
  }
  void moveHalf(bool isTop, Register target, std::int64_t half) {
    if (!isTop)
      return out.assign(target, Operand::constant(half));
    out.compute(Kind::And, target, target, Operand::constant(0xffff));
    out.compute(Kind::Or, target, target, Operand::constant(half << 16));
  }

  Lifting &out;
};

bool CommonEncoding::liftNarrow() {
  const Register low = field(2, 0);
  const Register middle = field(5, 3);
  const Register high = field(10, 8);
  const unsigned five = field(10, 6);
  const std::int64_t byte = field(7, 0);
  switch (field(15, 11)) {
  case 0b00000: // lsls
    out.assign(low, Operand::shifted(middle, five));
    out.clobberFlags();
    return five != 0;
  case 0b00001: // lsrs
    out.compute(Kind::ShiftRight, low, middle, Operand::constant(five));
    out.clobberFlags();
    return five != 0;
  case 0b00011: // adds, subs
    add(bit(9), low, middle, bit(10) ? Operand::constant(field(8, 6)) : Operand::of(field(8, 6)),
        true);
    return true;
  case 0b00100: // movs
    out.assign(high, Operand::constant(byte));
    out.clobberFlags();
    return true;
  case 0b00101: // cmp
    out.compare(high, Operand::constant(byte));
    return true;
  case 0b00110: // adds, subs
  case 0b00111:
    add(bit(11), high, high, Operand::constant(byte), true);
    return true;
  case 0b01000:
    return liftNarrowWithRegisters();
  case 0b01001: // ldr from a literal pool
    access(true, high, Operand::of(alignedProgramCounter, 4 + 4 * byte), 4);
    return true;
  case 0b01100: // str, ldr, strb, ldrb, strh, ldrh
  case 0b01101:
  case 0b01110:
  case 0b01111:
  case 0b10000:
  case 0b10001: {
    const unsigned size = bit(15) ? 2 : bit(12) ? 1 : 4;
    access(bit(11), low, Operand::of(middle, std::int64_t{size} * five), size);
    return true;
  }
  case 0b10010: // str and ldr from sp
  case 0b10011:
    access(bit(11), high, Operand::of(sp, 4 * byte), 4);
    return true;
  case 0b10101: // add to sp
    out.assign(high, Operand::of(sp, 4 * byte));
    return true;
  case 0b10110: // cbz, cbnz
  case 0b10111:
    branch(4 + (field(9, 9) << 6 | field(7, 3) << 1),
           bit(11) ? Condition::NotEqual : Condition::Equal);
    out.compare(low, Operand::constant(0));
    return is("1011 .0.1");
  case 0b11010: // conditional branches, but for udf, svc and lld's filler
  case 0b11011:
    branch(4 + 2 * signedField(7, 0), static_cast<Condition>(field(11, 8)));
    return !is("1101 111") && word != 0xd4d4;
  case 0b11100:
    branch(4 + 2 * signedField(10, 0));
    return true;
  default:
    return false;
  }
}

bool CommonEncoding::liftNarrowWithRegisters() {
  const Register left = field(7, 7) << 3 | field(2, 0);
  const Register right = field(6, 3);
  if (is("010000 1010"))
    out.compare(field(2, 0), Operand::of(field(5, 3)));
  else if (is("010001 10") && left != right && left != pc && right != pc)
    out.assign(left, Operand::of(right));
  else if (is("010001 00") && left < sp && right < sp)
    add(false, left, left, Operand::of(right), false);
  else
    return false;
  return true;
}

bool CommonEncoding::liftWide() {
  if (is("11110 ........... 1"))
    return liftWideBranch();
  if (is("11110"))
    return liftWideImmediate();
  const unsigned shift = field(14, 12) << 2 | field(7, 6);
  const Register last = field(3, 0);
  if (is("1110 101 .... . .... 0 ... .... .. 00") && last != pc)
    return liftWideArithmetic(shift == 0 ? Operand::of(last) : Operand::shifted(last, shift));
  if (!is("1111 1011 0000 .... .... .... 000.")) // mul, mla, mls
    return liftWideAccess();
  out.clobber(field(11, 8));
  return field(11, 8) != pc && !(bit(4) && field(15, 12) == pc);
}

bool CommonEncoding::liftWideAccess() {
  const Register base = field(19, 16);
  const Register first = field(15, 12);
  const Register second = field(11, 8);
  const unsigned size = 1 << field(22, 21);
  if (is("1111 1000 1")) {
    access(bit(20), first, Operand::of(base, field(11, 0)), size);
  } else if (is("1111 1000 0 ... .... .... 000000") && field(3, 0) != pc) {
    access(bit(20), first, {base, Register(field(3, 0)), std::uint8_t(field(5, 4))}, size);
  } else if (is("1110 1001 110") && second != pc) { // ldrd, strd
    access(bit(20), first, Operand::of(base, 4 * std::int64_t{field(7, 0)}), 4);
    accessNext(bit(20), second, 4, 4);
  } else {
    return false;
  }
  return base != pc && first != pc && size != 8;
}

bool CommonEncoding::liftWideBranch() {
  const unsigned sign = field(26, 26);
  if (!bit(14) && !bit(12)) {
    const unsigned top = sign << 2 | field(11, 11) << 1 | field(13, 13);
    branch(4 + llvm::SignExtend64<21>(top << 18 | field(21, 16) << 12 | field(10, 0) << 1),
           static_cast<Condition>(field(25, 22)));
    return field(25, 23) != 7;
  }
  const unsigned top = sign << 2 | (field(13, 13) ^ sign ^ 1) << 1 | (field(11, 11) ^ sign ^ 1);
  const std::int64_t distance =
      4 + llvm::SignExtend64<25>(top << 22 | field(25, 16) << 12 | field(10, 0) << 1);
  if (bit(12))
    out.transfer(bit(14) ? Control::Call : Control::Jump, Operand::of(programCounter, distance));
  else // blx
    out.transfer(Control::Call, Operand::of(alignedProgramCounter, distance), ModeSwitch::Toggle);
  return bit(12) || !bit(0);
}

bool CommonEncoding::liftWideImmediate() {
  const Register source = field(19, 16);
  const Register target = field(11, 8);
  const unsigned twelve = field(26, 26) << 11 | field(14, 12) << 8 | field(7, 0);
  if (is("11110 .10 .100")) { // movw, movt
    moveHalf(bit(23), target, source << 12 | twelve);
    return target != pc;
  }
  if (is("11110 .10 0000")) { // addw
    out.assign(target, Operand::of(source, twelve));
    return target != pc && source != pc;
  }
  if (is("11110 011 1100") && !bit(5)) { // ubfx
    out.clobber(target);
    return target != pc;
  }
  // The others have a byte, which may be shifted. It may also be repeated, which is rare.
  return !bit(25) && (twelve < 0x100 || twelve >= 0x480) &&
         liftWideArithmetic(Operand::constant(
             twelve < 0x100 ? twelve : (0x80 | field(6, 0)) << (32 - (twelve >> 7))));
}

bool CommonEncoding::liftWideArithmetic(Operand right) {
  enum Operation : std::uint8_t { And = 0, Orr = 2, Eor = 4, Add = 8, Sub = 13 };
  const unsigned operation = field(24, 21);
  const Register source = field(19, 16);
  const Register target = field(11, 8);
  const bool setsFlags = bit(20);
  if (source == pc) { // mov
    out.assign(target, right);
    return operation == Orr && is("11110") && target != pc && !setsFlags;
  }
  if (target == pc) { // cmp
    out.compare(source, right);
    return operation == Sub && setsFlags;
  }
  if (operation == Add || operation == Sub)
    add(operation == Sub, target, source, right, setsFlags);
  else if (operation == Eor)
    out.clobber(target);
  else
    out.compute(operation == And ? Kind::And : Kind::Or, target, source, right);
  return operation == Add || operation == Sub ||
         (!setsFlags && (operation == And || operation == Orr || operation == Eor));
}

bool CommonEncoding::liftArm() {
  const auto condition = static_cast<Condition>(field(31, 28));
  const Register base = field(19, 16);
  const Register reg = field(15, 12);
  if (condition == Condition::Never)
    return false;
  if (is(".... 1010")) {
    branch(8 + 4 * signedField(23, 0), condition);
    return true;
  }
  out.predicate = condition;
  if (is(".... 1011")) {
    out.transfer(Control::Call, Operand::of(programCounter, 8 + 4 * signedField(23, 0)));
    return true;
  }
  if (is(".... 0101 1.0")) // A load or store that leaves its base register alone.
    access(bit(20), reg,
           base == pc ? Operand::of(alignedProgramCounter, 8 + field(11, 0))
                      : Operand::of(base, field(11, 0)),
           bit(22) ? 1 : 4);
  else if (is(".... 0011 0.00")) // movw, movt
    moveHalf(bit(22), reg, base << 12 | field(11, 0));
  else if (is(".... 0001 1010 0000 .... 0000 0000") && field(3, 0) != pc && field(3, 0) != reg)
    out.assign(reg, Operand::of(field(3, 0))); // mov
  else
    return false;
  return reg != pc;
}

} // namespace

[[gnu::flatten]] bool liftCommon(Window window, Mode mode, Lifting &out) {
  namespace endian = llvm::support::endian;
  if (mode == Mode::Standard)
    return CommonEncoding(endian::read32le(window.data()), 4, out).liftArm();
  const std::uint32_t first = endian::read16le(window.data());
  return first < 0xe800
             ? CommonEncoding(first, 2, out).liftNarrow()
             : CommonEncoding(first << 16 | endian::read16le(&window[2]), 4, out).liftWide();
}

} // namespace clew::arm
