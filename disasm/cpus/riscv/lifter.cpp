// Decodes from the bits. Every extension keeps the register that it writes in the same field, so
// one rule covers all those that do not bear on frames.
#include "disasm/cpus/riscv/riscv.h"
#include "disasm/isa/encoding.h"
#include "disasm/isa/llvm_target.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Endian.h>

namespace clew::riscv {
namespace {

using Kind = Effect::Kind;

class Translation : InstructionBits {
public:
  Translation(std::uint32_t word, const CodeFormat &format, Lifting &out)
      : InstructionBits{word}, wordSize(format.architecture.pointerSize),
        savesFloats((format.processorFlags & llvm::ELF::EF_RISCV_FLOAT_ABI) != 0), out(out) {}

  bool run();
  bool pushOrPop();

private:
  /// x0 reads as zero and takes no writes, as an absent register does.
  Register at(unsigned low) const {
    return field(low + 4, low) == zero ? noRegister : field(low + 4, low);
  }
  Register rd() const { return at(7); }
  Register rs1() const { return at(15); }
  Register rs2() const { return at(20); }
  Register floatAt(unsigned low) const {
    const unsigned number = field(low + 4, low);
    if (!savesFloats || !(number == s0 || number == s1 || (number >= s2 && number <= s11)))
      return noRegister;
    return number <= s1 ? fs0 + number - s0 : fs2 + number - s2;
  }
  unsigned function() const { return field(14, 12); }
  std::int64_t number() const { return signedField(31, 20); }
  Operand stored() const { return Operand::of(rs1(), signedField(31, 25) * 32 + field(11, 7)); }
  bool clobbers(Register reg) {
    out.clobber(reg);
    return true;
  }

  bool withNumber(unsigned size);
  bool withRegister(unsigned size);
  bool branch();
  void jump(Operand target);
  bool system();
  void controlRegister();
  bool floatAccess(bool isStore);
  bool floatOperation();

  const unsigned wordSize;
  const bool savesFloats;
  Lifting &out;
};

bool Translation::run() {
  switch (field(6, 0)) {
  case 0x03:
    out.load(rd(), Operand::of(rs1(), number()), 1U << field(13, 12), !bit(14));
    return function() != 7 && (wordSize == 8 || (function() != 3 && function() != 6));
  case 0x23:
    out.store(stored(), rs2(), 1U << field(13, 12));
    return 1U << function() <= wordSize;
  case 0x07:
  case 0x27:
    return floatAccess(bit(5));
  case 0x13:
    return withNumber(0);
  case 0x1b:
    return wordSize == 8 && withNumber(4);
  case 0x33:
    return withRegister(0);
  case 0x3b:
    return wordSize == 8 && withRegister(4);
  case 0x17:
  case 0x37:
    out.assign(rd(), Operand::of(bit(5) ? noRegister : programCounter, signedField(31, 12) * 4096));
    return true;
  case 0x63:
    return branch();
  case 0x67:
    jump(Operand::of(rs1(), number()));
    return function() == 0;
  case 0x6f:
    jump(Operand::of(programCounter,
                     (signedField(31, 31) * (1 << 20)) +
                         (field(19, 12) << 12 | field(20, 20) << 11 | field(30, 21) << 1)));
    return true;
  case 0x73:
    return system();
  case 0x0f:
    return function() <= 2;
  case 0x2f:
    return function() <= 4 && clobbers(rd());
  case 0x43:
  case 0x47:
  case 0x4b:
  case 0x4f:
    return clobbers(floatAt(7));
  case 0x53:
    return floatOperation();
  case 0x57:
  case 0x77:
    // Of the vector instructions, only `vsetvl` and the moves from element 0 write a scalar.
    if (function() == 7 || (function() == 2 && field(31, 26) == 0x10))
      out.clobber(rd());
    return clobbers(function() == 1 && field(31, 26) == 0x10 ? floatAt(7) : noRegister);
  case 0x0b:
  case 0x2b:
  case 0x5b:
  case 0x7b:
    // A vendor's own may also move its base register.
    out.isUnusual = true;
    out.clobber(rs1());
    return clobbers(rd());
  default:
    return false;
  }
}

/// `size` is 4 for the forms of RV64 that keep a word.
bool Translation::withNumber(unsigned size) {
  const unsigned amount = field(25, 20);
  if (function() == 0) {
    out.isPadding = word == 0x13;
    out.assign(rd(), Operand::of(rs1(), number()), size, /*isSigned=*/true);
  } else if (function() == 1 && (field(31, 26) == 0 || (size != 0 && field(31, 26) == 2))) {
    out.assign(rd(), Operand::shifted(rs1(), amount), bit(27) ? 0 : size, /*isSigned=*/true);
  } else if (function() == 5 && field(31, 26) == 0 && size == 0) {
    out.compute(Kind::ShiftRight, rd(), rs1(), Operand::constant(amount));
  } else if (size != 0) {
    return function() % 4 == 1 && clobbers(rd());
  } else if (function() == 3 && rs1() != noRegister) {
    out.compute(Kind::SetIfBelow, rd(), rs1(), Operand::constant(number()));
  } else if (function() >= 6) {
    out.compute(function() == 6 ? Kind::Or : Kind::And, rd(), rs1(), Operand::constant(number()));
  } else {
    out.clobber(rd());
  }
  return true;
}

bool Translation::withRegister(unsigned size) {
  const unsigned kind = field(31, 25);
  if (kind == 0 && function() == 0)
    out.assign(rd(), rs2() == noRegister ? Operand::of(rs1()) : Operand{rs1(), rs2()}, size,
               /*isSigned=*/true);
  else if ((kind == 0x10 && function() % 2 == 0) || (kind == 4 && function() == 0 && size != 0))
    // sh2add and its kin, and add.uw. An index that is checked first is never negative.
    out.assign(rd(), {rs2(), rs1(), static_cast<std::uint8_t>(function() / 2)});
  else if (size == 0 && kind == 0x20 && function() == 0)
    out.compute(Kind::Subtract, rd(), rs1(), Operand::of(rs2()));
  else if (size == 0 && kind == 1 && function() == 0)
    out.compute(Kind::Multiply, rd(), rs1(), Operand::of(rs2()));
  else if (size == 0 && kind == 0 && function() >= 6)
    out.compute(function() == 6 ? Kind::Or : Kind::And, rd(), rs1(), Operand::of(rs2()));
  else
    out.clobber(rd());
  return true;
}

bool Translation::branch() {
  constexpr std::array conditions{Condition::Equal, Condition::NotEqual,    Condition::Never,
                                  Condition::Never, Condition::Overflow,    Condition::NoOverflow,
                                  Condition::Below, Condition::AboveOrEqual};
  out.condition = conditions[function()];
  if (function() < 2 && rs1() == noRegister)
    out.compare(rs2(), {});
  else if (function() != 4 && function() != 5)
    out.compare(rs1(), Operand::of(rs2()));
  out.transfer(Control::Jump,
               Operand::of(programCounter,
                           (signedField(31, 31) * (1 << 12)) +
                               (field(7, 7) << 11 | field(30, 25) << 5 | field(11, 8) << 1)));
  return out.condition != Condition::Never;
}

/// Only ra and t0 are links. A PLT entry's `jalr t1, t3` just tells the loader where it is.
void Translation::jump(Operand target) {
  if (rd() == ra || rd() == t0) {
    out.usesSecondLink = rd() == t0;
    return out.transfer(Control::Call, target);
  }
  if (rd() != noRegister && rd() == target.base) {
    out.assign(temporary, target);
    target = Operand::of(temporary);
  }
  out.clobber(rd());
  out.transfer(target == Operand::of(ra) || target == Operand::of(t0) ? Control::Return
                                                                      : Control::Jump,
               target);
}

bool Translation::system() {
  constexpr std::uint32_t ecall = 0x73;
  constexpr std::uint32_t ebreak = 0x100073;
  constexpr std::uint32_t mret = 0x30200073;
  constexpr std::uint32_t sret = 0x10200073;
  constexpr std::uint32_t unimp = 0xc0001073;
  if (word == ecall || word == ebreak) {
    out.control = word == ecall ? Control::SystemCall : Control::Trap;
  } else if (word == mret) {
    out.transfer(Control::Return, Operand::of(mepc));
    out.endsException = true;
  } else if (word == sret || word == unimp) {
    out.control = Control::Stop;
  } else if (function() == 0) {
    return rd() == noRegister;
  } else if (function() == 4) {
    out.clobber(rd());
  } else {
    controlRegister();
  }
  return true;
}

void Translation::controlRegister() {
  const unsigned csr = field(31, 20);
  if (csr == 0xc22)
    return out.compute(Kind::AddGranules, rd(), noRegister, Operand::constant(1));
  if (csr != 0x341 && csr != 0x340)
    return out.clobber(rd());
  // csrrw sp, mscratch, sp
  const Register reg = csr == 0x341 ? mepc : mscratch;
  out.assign(temporary, Operand::of(reg));
  if (function() == 1)
    out.assign(reg, Operand::of(rs1()));
  else if (function() == 5 || field(19, 15) != 0)
    out.clobber(reg);
  out.assign(rd(), Operand::of(temporary));
}

/// On RV32, a register counts as saved by its low word.
bool Translation::floatAccess(bool isStore) {
  const bool isVector = function() == 0 || function() > 4;
  const unsigned size = std::min(1U << function(), wordSize);
  if (!isVector && isStore)
    out.store(stored(), floatAt(20), size);
  else if (!isVector)
    out.load(floatAt(7), Operand::of(rs1(), number()), size);
  return true;
}

bool Translation::floatOperation() {
  const unsigned kind = field(31, 27);
  const bool isWhole = 4U << field(26, 25) == wordSize && function() == 0;
  // A register may be saved in one of the other kind.
  if (kind == 0x1c && isWhole && floatAt(15) != noRegister)
    out.assign(rd(), Operand::of(floatAt(15)));
  else if (kind == 0x1e && isWhole && field(24, 20) == 0)
    out.assign(floatAt(7), Operand::of(rs1()));
  else
    out.clobber(kind == 0x14 || kind == 0x18 || kind == 0x1c ? rd() : floatAt(7));
  return true;
}

/// Zcmp and Zcmt, which take the encodings of `c.fsdsp`.
bool Translation::pushOrPop() {
  const auto saved = [](unsigned index) -> Register {
    return index < 2 ? s0 + index : s2 + index - 2;
  };
  if (field(12, 10) == 0) {
    constexpr unsigned firstCall = 32;
    out.clobber(temporary);
    out.transfer(field(9, 2) < firstCall ? Control::Jump : Control::Call, Operand::of(temporary));
    return true;
  }
  if (field(12, 10) == 3) {
    for (const auto &[argument, index] :
         {std::pair<Register, unsigned>{a0, field(9, 7)}, {a0 + 1, field(4, 2)}})
      out.assign(bit(6) ? argument : saved(index), Operand::of(bit(6) ? saved(index) : argument));
    return bit(5);
  }
  const unsigned list = field(7, 4);
  if (field(12, 11) != 3 || bit(8) || list < 4)
    return false;
  const unsigned count = list == 15 ? 13 : list - 3;
  const auto size = static_cast<std::int64_t>(llvm::alignTo(std::uint64_t{count} * wordSize, 16) +
                                              (std::uint64_t{16} * field(3, 2)));
  const bool isPush = field(10, 9) == 0;
  for (unsigned index = 0; index < count; ++index) {
    const Register reg = index == 0 ? Register{ra} : saved(index - 1);
    const std::int64_t offset = -std::int64_t{count - index} * wordSize;
    if (isPush)
      out.store(Operand::of(sp, offset), reg, wordSize);
    else
      out.load(reg, Operand::of(sp, size + offset), wordSize);
  }
  out.adjust(sp, isPush ? -size : size);
  if (field(10, 9) == 2)
    out.assign(a0, Operand::constant(0));
  if (bit(10))
    out.transfer(Control::Return, Operand::of(ra));
  return true;
}

class RiscVLifter final : public Lifter {
public:
  explicit RiscVLifter(const CodeFormat &format) : format(format) {}

  bool lift(llvm::ArrayRef<std::uint8_t> bytes, Mode /*mode*/, Lifting &out) override {
    out.size = !bytes.empty() && (bytes[0] & 3) == 3 ? 4 : 2;
    if (bytes.size() < out.size)
      return false;
    if (out.size == 4)
      return Translation(llvm::support::endian::read32le(bytes.data()), format, out).run();
    const std::uint16_t halfword = llvm::support::endian::read16le(bytes.data());
    if (halfword == 0) {
      out.control = Control::Stop;
      return out.isPadding = true;
    }
    if ((halfword & 0xe003) == 0xa002 && !hasDoubles())
      return Translation(halfword, format, out).pushOrPop();
    return Translation(expand(halfword, isWide()), format, out).run();
  }

  std::string print(llvm::ArrayRef<std::uint8_t> bytes, CodeAddress at) override {
    return LlvmTarget(isWide() ? "riscv64" : "riscv32",
                      std::string("+m,+a,+f,+d,+v,+zba,+zbb,+zbs,+zca,+zcb,") +
                          (hasDoubles() ? "+c" : "+zcmp,+zcmt"))
        .print(bytes, at.address);
  }

private:
  bool isWide() const { return format.architecture.pointerSize == 8; }
  bool hasDoubles() const {
    return (format.processorFlags & llvm::ELF::EF_RISCV_FLOAT_ABI_DOUBLE) != 0;
  }

  const CodeFormat format;
};

} // namespace

std::unique_ptr<Lifter> makeLifter(const CodeFormat &format) {
  return std::make_unique<RiscVLifter>(format);
}

} // namespace clew::riscv
