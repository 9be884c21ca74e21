#include "disasm/cpus/mips/common.h"

#include "disasm/cpus/mips/mips.h"
#include "disasm/isa/encoding.h"

namespace clew::mips {
namespace {

class CommonEncoding : InstructionBits {
public:
  CommonEncoding(std::uint32_t word, bool is64Bit, Lifting &out)
      : InstructionBits{word}, is64Bit(is64Bit), out(out) {}

  bool run();

private:
  using Kind = Effect::Kind;

  bool liftSpecial();
  bool liftBranch();

  /// `$zero` is noRegister, which reads as zero and swallows writes.
  Register registerAt(unsigned low) const {
    return field(low + 4, low) == zero ? noRegister : field(low + 4, low);
  }
  Register rs() const { return registerAt(21); }
  Register rt() const { return registerAt(16); }
  Register rd() const { return registerAt(11); }
  /// On MIPS64, the instructions without a D work on sign-extended 32-bit values.
  unsigned sizeOfWord() const { return is64Bit ? 4 : 0; }

  const bool is64Bit;
  Lifting &out;
};

bool CommonEncoding::run() {
  const Operand address = Operand::of(rs(), signedField(15, 0));
  const unsigned opcode = field(31, 26);
  // Loads and stores have their size in the low bits.
  const unsigned size = (opcode & 3) + 1;
  out.size = 4;
  switch (opcode) {
  case 0x00:
    return liftSpecial();
  case 0x02: // j, jal
  case 0x03:
    out.transfer(opcode == 0x02 ? Control::Jump : Control::Call,
                 Operand::of(programCounterRegion, 4 * field(25, 0)));
    out.delaySlot = DelaySlot::Always;
    return true;
  case 0x01:
  case 0x04:
  case 0x05:
  case 0x06:
  case 0x07:
    return liftBranch();
  case 0x09: // addiu
    out.assign(rt(), address, sizeOfWord(), true);
    return true;
  case 0x19: // daddiu
    out.assign(rt(), address, 0, true);
    return is64Bit;
  case 0x0b: // sltiu
    out.compute(Kind::SetIfBelow, rt(), rs(), Operand::constant(address.offset));
    return true;
  case 0x0c: // andi, ori
  case 0x0d:
    out.compute(opcode == 0x0c ? Kind::And : Kind::Or, rt(), rs(), Operand::constant(field(15, 0)));
    return true;
  case 0x0f: // lui
    out.assign(rt(), Operand::constant(address.offset * 0x10000));
    return rs() == noRegister;
  case 0x20: // lb, lh, lw, lbu, lhu
  case 0x21:
  case 0x23:
  case 0x24:
  case 0x25:
    out.load(rt(), address, size, /*isSigned=*/opcode < 0x24);
    return true;
  case 0x28: // sb, sh, sw
  case 0x29:
  case 0x2b:
    out.store(address, rt(), size);
    return true;
  case 0x37: // ld
    out.load(rt(), address, 8, true);
    return is64Bit;
  case 0x3f: // sd
    out.store(address, rt(), 8);
    return is64Bit;
  default:
    return false;
  }
}

bool CommonEncoding::liftSpecial() {
  if (word == 0) {
    out.isPadding = true;
  } else if (is("000000 ..... 00000 ..... 00000 100101")) { // move
    out.assign(rd(), Operand::of(rs()));
    out.isPadding = rd() == rs();
  } else if (is("000000 ..... 00000 11111 00000 001001")) { // jalr
    out.transfer(Control::Call, Operand::of(rs()), ModeSwitch::ByAddress);
    out.delaySlot = DelaySlot::Always;
  } else if (is("000000 ..... ..... ..... 00000 100001") && rt() != noRegister) { // addu
    out.assign(rd(), {.base = rs(), .index = rt()}, sizeOfWord(), true);
  } else if (is("000000 00000 ..... ..... ..... 000000") && rd() != noRegister) { // sll
    out.assign(rd(), Operand::shifted(rt(), field(10, 6)), sizeOfWord(), true);
  } else {
    return false;
  }
  return true;
}

bool CommonEncoding::liftBranch() {
  const bool isCall = is("000001 00000 10001");
  out.transfer(isCall ? Control::Call : Control::Jump,
               Operand::of(programCounter, 4 * signedField(15, 0) + 4));
  out.delaySlot = DelaySlot::Always;
  if (isCall || (is("000100") && rs() == rt()))
    return true;
  if (!is("00010.")) { // bltz, bgez, blez, bgtz
    out.condition = Condition::Negative;
    return is("000001 ..... 0000") || is("00011. ..... 00000");
  }
  out.condition = bit(26) ? Condition::NotEqual : Condition::Equal;
  out.compare(rs(), Operand::of(rt()));
  return true;
}

} // namespace

[[gnu::flatten]] bool liftCommon(std::uint32_t word, bool is64Bit, Lifting &out) {
  return CommonEncoding(word, is64Bit, out).run();
}

} // namespace clew::mips
