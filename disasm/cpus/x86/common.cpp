// Decodes the few dozen opcodes that make up nearly all that compilers emit.
#include "disasm/cpus/x86/operations.h"

#include <llvm/Support/Endian.h>
#include <llvm/Support/MathExtras.h>

namespace clew::x86 {
namespace {

class CommonEncoding : Operations {
public:
  CommonEncoding(Window bytes, unsigned word, Lifting &out) : Operations(word, out), bytes(bytes) {}

  bool run() {
    if (bytes[0] == narrowPrefix || (bytes[0] & 0xfe) == 0xf2)
      prefix = take();
    if (word == 8 && (bytes[next] & 0xf0) == 0x40)
      rex = take();
    size = (rex & 8) != 0 ? 8 : prefix == narrowPrefix ? 2 : 4;
    const unsigned opcode = take();
    const bool isKnown = opcode == 0x0f ? liftEscaped(take()) : liftPlain(opcode);
    out.size = next;
    return isKnown;
  }

private:
  static constexpr unsigned narrowPrefix = 0x66;

  bool liftPlain(unsigned opcode);
  bool liftGroup(unsigned opcode, unsigned width);
  bool liftWithoutPrefix(unsigned opcode);
  bool liftEscaped(unsigned opcode);

  unsigned take() { return bytes[next++]; }
  /// A signed number of one, two or four bytes.
  std::int64_t takeNumber(unsigned width) {
    return llvm::SignExtend64(
        llvm::support::endian::read32le(&bytes[std::exchange(next, next + width)]), 8 * width);
  }
  Place takeImmediate(unsigned width) {
    return {Place::Kind::Immediate, 0, false, Operand::constant(takeNumber(std::min(width, 4U)))};
  }
  Operand takeDestination(unsigned width) {
    const std::int64_t distance = takeNumber(width);
    return Operand::of(programCounter, static_cast<std::int32_t>(distance + next));
  }

  /// `rexBit` is the one that gives the number's fourth bit.
  Register extended(unsigned number, unsigned rexBit) const {
    return (number & 7) | (rex >> rexBit & 1) << 3;
  }
  Place inRegister(Register reg, unsigned width) const {
    const bool isHighByte = width == 1 && rex == 0 && reg >= sp;
    return {Place::Kind::Register, static_cast<std::uint8_t>(width), isHighByte,
            Operand::of(isHighByte ? reg - sp : reg)};
  }
  /// These two read the ModRM byte that comes next.
  unsigned selector() const { return bytes[next] >> 3 & 7; }
  Place registerOperand(unsigned width) const { return inRegister(extended(selector(), 2), width); }
  Place takeOperand(unsigned width, unsigned sizeOfImmediate = 0);

  const Window bytes;
  unsigned next = 0;
  unsigned prefix = 0;
  unsigned rex = 0;
  /// That of an operand, unless it is a byte.
  unsigned size = 0;
};

inline Place CommonEncoding::takeOperand(unsigned width, unsigned sizeOfImmediate) {
  const unsigned modRm = take();
  const unsigned mode = modRm >> 6;
  if (mode == 3)
    return inRegister(extended(modRm, 0), width);
  const bool hasSib = (modRm & 7) == sp;
  const unsigned last = hasSib ? take() : modRm;
  Operand address = Operand::of(extended(last, 0));
  if (hasSib) {
    const Register index = extended(last >> 3, 1);
    address.index = index == sp ? noRegister : index;
    address.shift = last >> 6;
  }
  const bool hasNoBase = mode == 0 && (last & 7) == bp;
  if (mode != 0 || hasNoBase)
    address.offset = takeNumber(mode == 1 ? 1 : 4);
  if (hasNoBase)
    address.base = word == 8 && !hasSib ? programCounter : noRegister;
  if (address.base == programCounter)
    address.offset += next + sizeOfImmediate;
  return {Place::Kind::Memory, static_cast<std::uint8_t>(width), false, address};
}

inline bool CommonEncoding::liftPlain(unsigned opcode) {
  if (prefix > narrowPrefix)
    return false;
  // In most opcodes, one bit says that the operands are bytes, and one which of them is written.
  const unsigned width = (opcode & 1) != 0 ? size : 1;
  const bool isArithmetic = opcode < 0x40 && (opcode & 4) == 0;
  if (isArithmetic || (opcode & 0xfc) == 0x88) {
    Place target = registerOperand(width);
    Place source = takeOperand(width);
    if ((opcode & 2) == 0)
      std::swap(target, source);
    isArithmetic ? calculate(static_cast<Arithmetic>(opcode >> 3), target, source)
                 : move(target, source);
    // Zero bytes are padding.
    return opcode != 0;
  }
  if (opcode < 0x40 && (opcode & 7) == 5 && size >= 4) {
    calculate(static_cast<Arithmetic>(opcode >> 3), inRegister(ax, size), takeImmediate(size));
    return true;
  }
  switch (opcode) {
  case 0x84:
  case 0x85: {
    const Place right = registerOperand(width);
    test(takeOperand(width), right);
    return true;
  }
  case 0x80:
  case 0x81:
  case 0x83:
  case 0xc1:
  case 0xc6:
  case 0xc7:
  case 0xf6:
  case 0xf7:
    return liftGroup(opcode, width);
  default:
    return prefix == 0 && liftWithoutPrefix(opcode);
  }
}

/// These have an immediate, and their ModRM byte says what they do with it.
inline bool CommonEncoding::liftGroup(unsigned opcode, unsigned width) {
  const unsigned how = selector();
  const unsigned sizeOfImmediate = opcode == 0x83 || opcode == 0xc1 ? 1 : std::min(width, 4U);
  const Place left = takeOperand(width, sizeOfImmediate);
  Place right = takeImmediate(sizeOfImmediate);
  if (width < 4)
    right.value.offset &= llvm::maskTrailingOnes<std::uint32_t>(8 * width);
  if (opcode <= 0x83) {
    calculate(static_cast<Arithmetic>(how), left, right);
  } else if (opcode == 0xc1) {
    if (how == 4) {
      calculate(Arithmetic::Shl, left, right);
    } else {
      out.clobberFlags();
      clobber(left);
    }
  } else {
    opcode >= 0xf6 ? test(left, right) : move(left, right);
    return how == 0;
  }
  return opcode != 0xc1 || how == 4 || how == 5 || how == 7;
}

inline bool CommonEncoding::liftWithoutPrefix(unsigned opcode) {
  switch (opcode & 0xf8) {
  case 0x50:
    push(inRegister(extended(opcode, 0), word), word);
    return true;
  case 0x58:
    pop(inRegister(extended(opcode, 0), word), word);
    return true;
  case 0x70:
  case 0x78:
    branch(opcode, takeDestination(1));
    return rex == 0;
  case 0xb8:
    move(inRegister(extended(opcode, 0), size), takeImmediate(size));
    return size == 4;
  default:
    break;
  }
  switch (opcode) {
  case 0x63: {
    const Place target = registerOperand(size);
    widen(target, takeOperand(4), /*isSigned=*/true);
    return size == 8;
  }
  case 0x68:
  case 0x6a:
    push(takeImmediate(opcode == 0x68 ? 4 : 1), word);
    return rex == 0;
  case 0x8d: {
    const Place target = registerOperand(size);
    const Place source = takeOperand(size);
    loadAddress(target, source);
    return source.isMemory();
  }
  case 0xc3:
    pop(temporary, word);
    out.transfer(Control::Return, Operand::of(temporary));
    return rex == 0;
  case 0xe8:
  case 0xe9:
  case 0xeb:
    out.transfer(opcode == 0xe8 ? Control::Call : Control::Jump,
                 takeDestination(opcode == 0xeb ? 1 : 4));
    return rex == 0;
  case 0xff: {
    const unsigned how = selector();
    const Place source = takeOperand(word);
    if (how == 6)
      push(source, word);
    else
      out.transfer(how == 2 ? Control::Call : Control::Jump, read(source));
    return how == 2 || how == 4 || how == 6;
  }
  default:
    return false;
  }
}

inline bool CommonEncoding::liftEscaped(unsigned opcode) {
  constexpr unsigned sizeOfVector = 16;
  if ((opcode & 0xf0) == 0x80) {
    branch(opcode, takeDestination(4));
    return prefix == 0 && rex == 0;
  }
  if ((opcode & 0xf6) == 0xb6) {
    const Place target = registerOperand(size);
    widen(target, takeOperand(1 + (opcode & 1)), /*isSigned=*/(opcode & 8) != 0);
    return prefix == 0;
  }
  if (opcode == 0x1f && selector() == 0) { // nop
    takeOperand(size);
    out.isPadding = true;
    return prefix <= narrowPrefix;
  }
  if ((opcode & 0xf0) == 0x40) { // cmov
    clobber(registerOperand(size));
    takeOperand(size);
    return prefix == 0;
  }
  // movups and movaps; movdqa and movdqu.
  const bool isFloat = prefix == 0 && ((opcode & 0xfe) == 0x10 || (opcode & 0xfe) == 0x28);
  const bool isInteger = (prefix == narrowPrefix || prefix == 0xf3) && (opcode & 0xef) == 0x6f;
  if (!isFloat && !isInteger)
    return false;
  if (const Place place = takeOperand(sizeOfVector);
      place.isMemory() && (opcode & (isFloat ? 0x01 : 0x10)) != 0)
    clobber(place);
  return size != 8;
}

} // namespace

[[gnu::flatten]] bool liftCommon(Window window, unsigned word, Lifting &out) {
  return CommonEncoding(window, word, out).run();
}

} // namespace clew::x86
