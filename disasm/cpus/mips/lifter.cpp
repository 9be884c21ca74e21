// Lifts MIPS32 and MIPS64. Capstone lists no registers accessed for MIPS, so this goes by the rule
// that the first operand is the one written, and names the exceptions.
#include "disasm/isa/lifter.h"

#include "disasm/cpus/mips/common.h"
#include "disasm/cpus/mips/compressed.h"
#include "disasm/isa/capstone.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Endian.h>

namespace clew::mips {
namespace {

using Kind = Effect::Kind;

/// One decoded instruction on its way to effects.
class Translation {
public:
  Translation(const cs_insn &decoded, const CodeFormat &format, Lifting &out)
      : decoded(decoded), operands(decoded.detail->mips.operands, decoded.detail->mips.op_count),
        format(format), word(format.architecture.pointerSize), out(out) {}

  void run() {
    if (!liftBranch() && !liftMemory() && !liftArithmetic())
      liftOther();
  }

private:
  bool liftBranch();
  bool liftMemory();
  bool liftArithmetic();
  void liftOther();

  void branch(Control control, Condition condition, bool isLikely = false);
  void access(bool isLoad, unsigned size, bool isSigned = true);
  void clobber(const cs_mips_op &operand);
  static bool isFloat(const cs_mips_op &operand) {
    return operand.type == MIPS_OP_REG && operand.reg >= MIPS_REG_F0 && operand.reg <= MIPS_REG_F31;
  }
  /// `$zero` is noRegister, which reads as zero and swallows writes.
  Register registerOf(unsigned id) const {
    if (id > MIPS_REG_0 && id <= MIPS_REG_31)
      return id - MIPS_REG_0;
    if (id < MIPS_REG_F0 || id > MIPS_REG_F31)
      return noRegister;
    return format.architecture.fromDwarf(dwarfNumberOfF0 + id - MIPS_REG_F0).value_or(noRegister);
  }
  Register reg(unsigned index) const {
    return operands[index].type == MIPS_OP_REG ? registerOf(operands[index].reg) : noRegister;
  }
  Operand read(unsigned index) const {
    return operands[index].type == MIPS_OP_IMM ? Operand::constant(operands[index].imm)
                                               : Operand::of(reg(index));
  }

  const cs_insn &decoded;
  llvm::ArrayRef<cs_mips_op> operands;
  const CodeFormat &format;
  unsigned word;
  Lifting &out;
};

void Translation::branch(Control control, Condition condition, bool isLikely) {
  // Capstone gives the target of an instruction decoded at address zero.
  out.transfer(control,
               Operand::of(programCounter, static_cast<std::int32_t>(operands.back().imm)));
  out.condition = condition;
  out.delaySlot = isLikely ? DelaySlot::IfTaken : DelaySlot::Always;
  if (condition == Condition::Equal || condition == Condition::NotEqual)
    out.compare(reg(0), operands.size() == 3 ? read(1) : Operand::constant(0));
}

bool Translation::liftBranch() {
  const bool isLikely = llvm::StringRef(decoded.mnemonic).ends_with('l');
  switch (decoded.id) {
  case MIPS_INS_J:
  case MIPS_INS_JAL:
  case MIPS_INS_JALX:
    out.transfer(decoded.id == MIPS_INS_J ? Control::Jump : Control::Call,
                 Operand::of(programCounterRegion, operands[0].imm),
                 decoded.id == MIPS_INS_JALX ? ModeSwitch::Toggle : ModeSwitch::Keep);
    out.delaySlot = DelaySlot::Always;
    return true;
  case MIPS_INS_JR:
  case MIPS_INS_JR_HB:
  case MIPS_INS_JALR:
  case MIPS_INS_JALR_HB: {
    const Register target = reg(operands.size() - 1);
    const bool isLinked = decoded.id == MIPS_INS_JALR || decoded.id == MIPS_INS_JALR_HB;
    const Control jump = target == ra ? Control::Return : Control::Jump;
    out.transfer(isLinked && (operands.size() == 1 || reg(0) == ra) ? Control::Call : jump,
                 Operand::of(target), ModeSwitch::ByAddress);
    out.delaySlot = DelaySlot::Always;
    return true;
  }
  case MIPS_INS_B:
    branch(Control::Jump, Condition::Always);
    return true;
  case MIPS_INS_BAL:
    branch(Control::Call, Condition::Always);
    return true;
  case MIPS_INS_BGEZAL:
  case MIPS_INS_BGEZALL:
    branch(Control::Call, reg(0) == noRegister ? Condition::Always : Condition::NotNegative);
    return true;
  case MIPS_INS_BLTZAL:
  case MIPS_INS_BLTZALL:
    // On $zero it never branches: it is the way to read the program counter.
    if (reg(0) == noRegister)
      out.assign(ra, Operand::of(programCounter, 8));
    else
      branch(Control::Call, Condition::Negative);
    return true;
  case MIPS_INS_BEQ:
  case MIPS_INS_BEQL:
  case MIPS_INS_BEQZ:
    branch(Control::Jump, reg(0) == reg(1) ? Condition::Always : Condition::Equal, isLikely);
    return true;
  case MIPS_INS_BNE:
  case MIPS_INS_BNEL:
  case MIPS_INS_BNEZ:
    branch(Control::Jump, Condition::NotEqual, isLikely);
    return true;
  case MIPS_INS_BGEZ:
  case MIPS_INS_BGEZL:
  case MIPS_INS_BGTZ:
  case MIPS_INS_BGTZL:
  case MIPS_INS_BLEZ:
  case MIPS_INS_BLEZL:
  case MIPS_INS_BLTZ:
  case MIPS_INS_BLTZL:
  case MIPS_INS_BC1F:
  case MIPS_INS_BC1FL:
  case MIPS_INS_BC1T:
  case MIPS_INS_BC1TL:
  case MIPS_INS_BBIT0:
  case MIPS_INS_BBIT032:
  case MIPS_INS_BBIT1:
  case MIPS_INS_BBIT132:
    // The analysis draws nothing from these conditions, so any one stands for all.
    branch(Control::Jump, Condition::Negative, isLikely);
    return true;
  case MIPS_INS_SYSCALL:
    liftSystemCall(out);
    return true;
  case MIPS_INS_TEQ:
    // Comparing a register with itself is how compilers abort. No breakpoint is written so.
    out.control = reg(0) == reg(1) ? Control::Stop : Control::Next;
    return true;
  case MIPS_INS_BREAK:
  case MIPS_INS_SDBBP:
    out.control = Control::Trap;
    return true;
  case MIPS_INS_ERET:
  case MIPS_INS_DERET:
    out.control = Control::Stop;
    return true;
  default:
    return false;
  }
}

void Translation::access(bool isLoad, unsigned size, bool isSigned) {
  const mips_op_mem &memory = operands[1].mem;
  const auto move = [&](unsigned id, std::int64_t offset, unsigned bytes) {
    const Operand address = Operand::of(registerOf(memory.base), memory.disp + offset);
    if (isLoad)
      out.load(registerOf(id), address, bytes, isSigned);
    else
      out.store(address, registerOf(id), bytes);
  };
  if (size <= word)
    return move(operands[0].reg, 0, size);
  // A double is a pair of 32-bit registers, its low half in the even one.
  move(operands[0].reg, format.isBigEndian ? word : 0, word);
  move(operands[0].reg + 1, format.isBigEndian ? 0 : word, word);
}

bool Translation::liftMemory() {
  if (operands.size() != 2 || operands[1].type != MIPS_OP_MEM)
    return false;
  switch (decoded.id) {
  case MIPS_INS_LB:
  case MIPS_INS_LBU:
  case MIPS_INS_SB:
    access(decoded.id != MIPS_INS_SB, 1, decoded.id == MIPS_INS_LB);
    return true;
  case MIPS_INS_LH:
  case MIPS_INS_LHU:
  case MIPS_INS_SH:
    access(decoded.id != MIPS_INS_SH, 2, decoded.id == MIPS_INS_LH);
    return true;
  case MIPS_INS_LW:
  case MIPS_INS_LWU:
  case MIPS_INS_LWC1:
    access(true, 4, decoded.id != MIPS_INS_LWU);
    return true;
  case MIPS_INS_SW:
  case MIPS_INS_SWC1:
    access(false, 4);
    return true;
  case MIPS_INS_LD:
  case MIPS_INS_LDC1:
    access(true, 8);
    return true;
  case MIPS_INS_SD:
  case MIPS_INS_SDC1:
    access(false, 8);
    return true;
  default:
    return false;
  }
}

bool Translation::liftArithmetic() {
  if (operands.size() < 2 || operands[0].type != MIPS_OP_REG || isFloat(operands[0]))
    return false;
  // On MIPS64, the instructions without a D work on sign-extended 32-bit values.
  const unsigned size = word == 8 && decoded.mnemonic[0] != 'd' ? 4 : 0;
  const auto combine = [&](Kind kind) { out.compute(kind, reg(0), reg(1), read(2)); };
  if (operands.size() == 2) {
    if (decoded.id == MIPS_INS_MOVE)
      out.assign(reg(0), read(1));
    else if (decoded.id == MIPS_INS_LUI)
      out.assign(reg(0), Operand::constant(static_cast<std::int32_t>(operands[1].imm << 16)));
    else
      return false;
    out.isPadding = decoded.id == MIPS_INS_MOVE && reg(0) == reg(1);
    return true;
  }
  switch (decoded.id) {
  case MIPS_INS_ADD:
  case MIPS_INS_ADDI:
  case MIPS_INS_ADDIU:
  case MIPS_INS_ADDU:
  case MIPS_INS_DADD:
  case MIPS_INS_DADDI:
  case MIPS_INS_DADDIU:
  case MIPS_INS_DADDU:
    out.assign(reg(0), {.base = reg(1), .index = reg(2), .offset = read(2).offset}, size, true);
    return true;
  case MIPS_INS_SUB:
  case MIPS_INS_SUBU:
  case MIPS_INS_DSUB:
  case MIPS_INS_DSUBU:
    combine(Kind::Subtract);
    return true;
  case MIPS_INS_AND:
  case MIPS_INS_ANDI:
    combine(Kind::And);
    return true;
  case MIPS_INS_OR:
  case MIPS_INS_ORI:
    combine(Kind::Or);
    return true;
  case MIPS_INS_SLTIU:
  case MIPS_INS_SLTU:
    combine(Kind::SetIfBelow);
    return true;
  case MIPS_INS_SLL:
  case MIPS_INS_DSLL:
  case MIPS_INS_DSLL32: {
    if (operands[2].type != MIPS_OP_IMM)
      return false;
    const unsigned amount = operands[2].imm + (decoded.id == MIPS_INS_DSLL32 ? 32 : 0);
    out.assign(reg(0), Operand::shifted(reg(1), amount), size, true);
    return true;
  }
  case MIPS_INS_DEXT:
    if (operands.size() != 4 || operands[2].imm != 0 || operands[3].imm != 32)
      return false;
    out.assign(reg(0), read(1), 4);
    return true;
  default:
    return false;
  }
}

void Translation::clobber(const cs_mips_op &operand) {
  if (operand.type != MIPS_OP_REG)
    return;
  out.clobber(registerOf(operand.reg));
  const llvm::StringRef mnemonic = decoded.mnemonic;
  const bool isDouble =
      mnemonic.split('.').second.starts_with('d') || mnemonic == "mthc1" || mnemonic == "ldxc1";
  if (isFloat(operand) && word == 4 && isDouble)
    out.clobber(registerOf(operand.reg + 1));
}

void Translation::liftOther() {
  const llvm::StringRef mnemonic = decoded.mnemonic;
  switch (decoded.id) {
  case MIPS_INS_NOP:
    out.isPadding = true;
    return;
  case MIPS_INS_MTC1:
  case MIPS_INS_DMTC1:
  case MIPS_INS_MTHC1:
    return clobber(operands.back());
  case MIPS_INS_MULT:
  case MIPS_INS_MULTU:
  case MIPS_INS_DMULT:
  case MIPS_INS_DMULTU:
  case MIPS_INS_DIV:
  case MIPS_INS_DIVU:
  case MIPS_INS_DDIV:
  case MIPS_INS_DDIVU:
  case MIPS_INS_MADD:
  case MIPS_INS_MADDU:
  case MIPS_INS_MSUB:
  case MIPS_INS_MSUBU:
    // The integer forms write hi and lo.
    if (operands.empty() || !isFloat(operands[0]))
      return;
    break;
  case MIPS_INS_SWL:
  case MIPS_INS_SWR:
  case MIPS_INS_SDL:
  case MIPS_INS_SDR:
  case MIPS_INS_SWXC1:
  case MIPS_INS_SDXC1:
  case MIPS_INS_SUXC1:
  case MIPS_INS_CTC1:
    return;
  default:
    // Moves to a coprocessor, conditional traps and floating-point comparisons only read.
    if (mnemonic.starts_with("mt") || mnemonic.starts_with("dmt") || mnemonic.starts_with("c.") ||
        (mnemonic.starts_with('t') && !mnemonic.starts_with("trunc")))
      return;
  }
  if (!operands.empty())
    clobber(operands[0]);
}

class MipsLifter final : public Lifter {
public:
  explicit MipsLifter(const CodeFormat &format)
      : format(format),
        capstone(CS_ARCH_MIPS,
                 (format.architecture.pointerSize == 8 ? CS_MODE_MIPS64 : CS_MODE_MIPS32) |
                     (format.isBigEndian ? CS_MODE_BIG_ENDIAN : CS_MODE_LITTLE_ENDIAN)) {}

  bool lift(llvm::ArrayRef<std::uint8_t> bytes, Mode mode, Lifting &out) override {
    if (mode == Mode::Compressed) {
      const std::optional<CompressedInstruction> decoded = decodeCompressed(bytes);
      if (decoded)
        mips::lift(*decoded, format, out);
      return decoded.has_value();
    }
    if (bytes.size() < 4)
      return false;
    out.size = 4;
    if (const cs_insn *decoded = capstone.decode(bytes)) {
      Translation(*decoded, format, out).run();
      return true;
    }
    // Capstone lacks some floating-point comparisons and indexed forms. None bears on the frame.
    const unsigned opcode = bytes[format.isBigEndian ? 0 : 3] >> 2;
    constexpr unsigned cop1 = 0x11;
    constexpr unsigned cop1x = 0x13;
    return opcode == cop1 || opcode == cop1x;
  }

  bool liftCommon(Window window, Mode mode, Lifting &out) override {
    const auto order = format.isBigEndian ? llvm::endianness::big : llvm::endianness::little;
    return mode == Mode::Standard &&
           mips::liftCommon(llvm::support::endian::read32(window.data(), order),
                            format.architecture.pointerSize == 8, out);
  }

  std::string print(llvm::ArrayRef<std::uint8_t> bytes, CodeAddress at) override {
    if (at.mode == Mode::Standard)
      return capstone.print(bytes, at.address);
    const std::optional<CompressedInstruction> decoded = decodeCompressed(bytes);
    return decoded ? mips::print(*decoded, format.architecture, at.address) : "(not shown)";
  }

private:
  /// No CPU has both compressed sets, and a file's flags say which one it uses, if any.
  std::optional<CompressedInstruction> decodeCompressed(llvm::ArrayRef<std::uint8_t> bytes) const {
    const bool isMicro = (format.processorFlags & llvm::ELF::EF_MIPS_MICROMIPS) != 0;
    const bool isMips16 = (format.processorFlags & llvm::ELF::EF_MIPS_ARCH_ASE_M16) != 0;
    if ((!isMicro && !isMips16) || format.architecture.pointerSize != 4)
      return std::nullopt;
    const auto halfword = [&](std::size_t at) -> std::uint16_t {
      const auto order = format.isBigEndian ? llvm::endianness::big : llvm::endianness::little;
      return at + 2 <= bytes.size() ? llvm::support::endian::read16(&bytes[at], order) : 0;
    };
    CompressedInstruction decoded =
        (isMicro ? decodeMicroMips : decodeMips16)(halfword(0), halfword(2));
    if (decoded.operation == CompressedInstruction::Operation::Invalid ||
        decoded.size > bytes.size())
      return std::nullopt;
    return decoded;
  }

  const CodeFormat &format;
  Capstone capstone;
};

} // namespace

void liftSystemCall(Lifting &out) {
  for (const Register each : RegisterSet::range(a3, s0 - 1) | RegisterSet{1, 3, t9 - 1, t9})
    out.clobber(each);
  out.control = Control::SystemCall;
}

std::unique_ptr<Lifter> makeLifter(const CodeFormat &format) {
  return std::make_unique<MipsLifter>(format);
}

} // namespace clew::mips
