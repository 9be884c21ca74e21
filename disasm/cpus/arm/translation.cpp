#include "disasm/cpus/arm/translation.h"

#include <llvm/Support/Endian.h>
#include <llvm/Support/MathExtras.h>

namespace clew::arm {

void Translation::run() {
  if (detail.cc != ARM_CC_AL && detail.cc != ARM_CC_INVALID)
    out.predicate = static_cast<Condition>(detail.cc - ARM_CC_EQ);
  if (liftBranch())
    return;
  const bool isLoadOrStore = liftSingleTransfer() || liftMultipleTransfer();
  if (!isLoadOrStore && !liftArithmetic())
    liftOther();
  if ((detail.update_flags && decoded.id != ARM_INS_CMP) || out.flagsOf != noRegister)
    out.clobberFlags();
  // subs pc, lr, #8; ldm sp!, {r0-r3, pc}^
  out.endsException = writesProgramCounter &&
                      (detail.update_flags || llvm::StringRef(decoded.op_str).ends_with('^') ||
                       llvm::StringRef(decoded.mnemonic).starts_with("subs") ||
                       llvm::StringRef(decoded.mnemonic).starts_with("rfe"));
  if (writesProgramCounter)
    out.transfer(isReturn ? Control::Return : Control::Jump, Operand::of(newProgramCounter),
                 isThumb && !isLoadOrStore ? ModeSwitch::Keep : ModeSwitch::ByAddress);
}

Operand Translation::read(const cs_arm_op &operand) {
  if (operand.type == ARM_OP_IMM)
    return Operand::constant(operand.imm);
  if (operand.type == ARM_OP_REG && operand.reg == ARM_REG_PC)
    return programCounterValue(false);
  if (operand.type != ARM_OP_REG || registerOf(operand.reg) == noRegister)
    return unknown();
  if (operand.shift.type == ARM_SFT_INVALID)
    return Operand::of(registerOf(operand.reg));
  if (operand.shift.type == ARM_SFT_LSL)
    return Operand::shifted(registerOf(operand.reg), operand.shift.value);
  return unknown();
}

Register Translation::inRegister(Operand value) {
  if (value.base != noRegister && value.index == noRegister && value.offset == 0)
    return value.base;
  out.assign(temporary, value);
  return temporary;
}

Register Translation::written(const cs_arm_op &operand) {
  if (operand.type != ARM_OP_REG)
    return noRegister;
  if (operand.reg == ARM_REG_PC) {
    writesProgramCounter = true;
    return newProgramCounter;
  }
  if (operand.reg >= ARM_REG_S16 && operand.reg <= ARM_REG_S31)
    out.clobber(d8 + (operand.reg - ARM_REG_S16) / 2);
  if (operand.reg >= ARM_REG_Q4 && operand.reg <= ARM_REG_Q7) {
    out.clobber(d8 + 2 * (operand.reg - ARM_REG_Q4));
    out.clobber(d8 + 2 * (operand.reg - ARM_REG_Q4) + 1);
  }
  return registerOf(operand.reg);
}

void Translation::clobber(const cs_arm_op &operand) { out.clobber(written(operand)); }

void Translation::add(Register target, Operand left, Operand right) {
  if (right.base != noRegister)
    std::swap(right.base, right.index);
  out.assign(target, {left.base, right.index, right.shift, left.offset + right.offset});
}

bool Translation::liftBranch() {
  // Capstone gives the target of an instruction decoded at address zero.
  const auto relative = [&] { return Operand::of(programCounter, operands.back().imm); };
  switch (decoded.id) {
  case ARM_INS_B:
    out.transfer(Control::Jump, relative());
    std::swap(out.condition, out.predicate);
    return true;
  case ARM_INS_CBZ:
  case ARM_INS_CBNZ:
    out.transfer(Control::Jump, relative());
    out.compare(registerOf(operands[0].reg), Operand::constant(0));
    out.condition = decoded.id == ARM_INS_CBZ ? Condition::Equal : Condition::NotEqual;
    return true;
  case ARM_INS_BL:
    out.transfer(Control::Call, relative());
    return true;
  case ARM_INS_BLX:
    if (operands[0].type == ARM_OP_IMM)
      out.transfer(Control::Call, Operand::of(alignedProgramCounter, operands[0].imm),
                   ModeSwitch::Toggle);
    else
      out.transfer(Control::Call, read(operands[0]), ModeSwitch::ByAddress);
    return true;
  case ARM_INS_BX:
    out.transfer(operands[0].reg == ARM_REG_LR ? Control::Return : Control::Jump, read(operands[0]),
                 ModeSwitch::ByAddress);
    return true;
  case ARM_INS_TBB:
  case ARM_INS_TBH: {
    const unsigned size = decoded.id == ARM_INS_TBB ? 1 : 2;
    const arm_op_mem &table = operands[0].mem;
    add(temporary,
        table.base == ARM_REG_PC ? programCounterValue(false) : Operand::of(registerOf(table.base)),
        Operand::shifted(registerOf(table.index), size - 1));
    out.load(temporary, Operand::of(temporary), size);
    out.transfer(Control::Jump, {programCounter, temporary, 1, 4});
    return true;
  }
  case ARM_INS_SVC:
    out.control = Control::SystemCall;
    out.isUnusual = out.predicate != Condition::Always;
    return true;
  case ARM_INS_BKPT:
    out.clobber(r0); // Semihosting answers here.
    out.control = Control::Trap;
    return true;
  case ARM_INS_UDF:
  case ARM_INS_TRAP:
    out.control = Control::Stop;
    return true;
  default:
    return false;
  }
}

bool Translation::liftArithmetic() {
  if (operands.size() < 2 || operands[0].type != ARM_OP_REG)
    return false;
  // ARM may spell a constant as a byte and a rotation, which Capstone passes on as two operands.
  const bool isRotated = operands.back().type == ARM_OP_IMM && operands.size() > 2 &&
                         operands[operands.size() - 2].type == ARM_OP_IMM;
  const llvm::ArrayRef<cs_arm_op> plain = operands.drop_back(isRotated ? 1 : 0);
  const cs_arm_op &first = plain[plain.size() - 2];
  const cs_arm_op &last = plain.back();
  const auto right = [&] {
    if (!isRotated)
      return read(last);
    return Operand::constant(std::rotr(static_cast<std::uint32_t>(last.imm), operands.back().imm));
  };
  const auto left = [&] {
    const bool isAddress = first.reg == ARM_REG_PC && last.type == ARM_OP_IMM;
    return isAddress ? programCounterValue(true) : read(first);
  };
  const auto combine = [&](Kind kind, Operand operand) {
    out.compute(kind, written(plain[0]), inRegister(left()), operand);
  };

  const auto result = [&] {
    const Register target = written(plain[0]);
    out.flagsOf = detail.update_flags ? target : noRegister;
    return target;
  };
  const auto test = [&](Kind kind, Carry carry) {
    out.flagsOf = temporary;
    // An operand that is shifted, or spelt with a rotation, sets the carry as that does.
    const bool isPlain = !isRotated && last.shift.type == ARM_SFT_INVALID &&
                         (last.type != ARM_OP_IMM || llvm::isUInt<8>(last.imm));
    out.carry = isPlain ? carry : Carry::Changed;
    out.compute(kind, temporary, inRegister(left()), right());
  };

  switch (decoded.id) {
#if CS_API_MAJOR >= 5
  case ARM_INS_MOVS:
#endif
  case ARM_INS_MOV:
  case ARM_INS_MOVW:
    out.assign(written(plain[0]), right());
    isReturn = last.type == ARM_OP_REG && last.reg == ARM_REG_LR;
    out.isPadding = last.type == ARM_OP_REG && last.reg == first.reg &&
                    last.shift.type == ARM_SFT_INVALID &&
                    (!detail.update_flags || decoded.bytes[0] == 0);
    return true;
  case ARM_INS_MOVT:
    combine(Kind::And, Operand::constant(0xffff));
    combine(Kind::Or, Operand::constant(std::int64_t{last.imm} << 16));
    return true;
  case ARM_INS_ADR:
    add(written(plain[0]), programCounterValue(true), right());
    return true;
  case ARM_INS_ADD:
  case ARM_INS_ADDW:
    add(result(), left(), right());
    return true;
#if CS_API_MAJOR >= 5
  case ARM_INS_SUBS:
#endif
  case ARM_INS_SUB:
  case ARM_INS_SUBW:
    out.compute(Kind::Subtract, result(), inRegister(left()), right());
    return true;
  case ARM_INS_RSB:
    out.assign(secondTemporary, right());
    out.compute(Kind::Subtract, written(plain[0]), secondTemporary, left());
    return true;
  case ARM_INS_AND:
    combine(Kind::And, right());
    // Zero words between sections.
    out.isPadding = out.isUnusual = !isThumb && llvm::support::endian::read32le(decoded.bytes) == 0;
    return true;
  case ARM_INS_ORR:
    combine(Kind::Or, right());
    return true;
  case ARM_INS_CMP:
    out.compare(registerOf(first.reg), right());
    return true;
  case ARM_INS_TST:
    test(Kind::And, Carry::Kept);
    return true;
  case ARM_INS_TEQ:
    test(Kind::Subtract, Carry::Kept);
    return true;
  case ARM_INS_CMN:
    out.flagsOf = temporary;
    out.carry = last.type == ARM_OP_IMM && right().offset == 0 ? Carry::Cleared : Carry::Changed;
    add(temporary, left(), right());
    return true;
  case ARM_INS_UXTB:
  case ARM_INS_UXTH:
    out.assign(written(plain[0]), right(), decoded.id == ARM_INS_UXTB ? 1 : 2);
    return true;
  case ARM_INS_LSL:
  case ARM_INS_LSR: {
    const bool isInOperand = last.shift.type == ARM_SFT_LSL || last.shift.type == ARM_SFT_LSR;
    if (!isInOperand && last.type != ARM_OP_IMM)
      return false;
    const Register source = registerOf((isInOperand ? last : first).reg);
    const unsigned amount = isInOperand ? last.shift.value : last.imm;
    if (decoded.id == ARM_INS_LSL)
      out.assign(written(plain[0]), Operand::shifted(source, amount));
    else
      out.compute(Kind::ShiftRight, written(plain[0]), source, Operand::constant(amount));
    return true;
  }
  case ARM_INS_MVN:
  case ARM_INS_BIC: {
    if (last.type != ARM_OP_IMM)
      return false;
    const Operand inverse = Operand::constant(~right().offset);
    if (decoded.id == ARM_INS_MVN)
      out.assign(written(plain[0]), inverse);
    else
      combine(Kind::And, inverse);
    return true;
  }
  default:
    return false;
  }
}

void Translation::liftOther() {
  unsigned results = 1;
  switch (decoded.id) {
  case ARM_INS_NOP:
  case ARM_INS_HINT:
    // Capstone 5 calls a `nop` a hint.
    out.isPadding = llvm::StringRef(decoded.mnemonic).starts_with("nop");
    return;
  case ARM_INS_CPS:
    // Each mode has a stack pointer and a link register of its own.
    if (llvm::StringRef(decoded.op_str).contains('#')) {
      out.clobber(sp);
      out.clobber(lr);
    }
    return;
  case ARM_INS_RFEDA:
  case ARM_INS_RFEDB:
  case ARM_INS_RFEIA:
  case ARM_INS_RFEIB:
    out.clobber(newProgramCounter);
    writesProgramCounter = true;
    return;
  case ARM_INS_VMRS:
  case ARM_INS_MSR:
    out.clobberFlags();
    break;
  case ARM_INS_VCMP:
  case ARM_INS_VCMPE:
  case ARM_INS_VST1:
  case ARM_INS_VST2:
  case ARM_INS_VST3:
  case ARM_INS_VST4:
  case ARM_INS_STL:
  case ARM_INS_STLB:
  case ARM_INS_STLH:
    results = 0;
    break;
  case ARM_INS_UMULL:
  case ARM_INS_SMULL:
  case ARM_INS_UMLAL:
  case ARM_INS_SMLAL:
  case ARM_INS_UMAAL:
  case ARM_INS_LDREXD:
  case ARM_INS_VSWP:
  case ARM_INS_VTRN:
  case ARM_INS_VZIP:
  case ARM_INS_VUZP:
    results = 2;
    break;
  case ARM_INS_VMOV:
    // `vmov r0, r1, d0` and `vmov s0, s1, r0, r1` write two; `vmov d0, r0, r1` writes one.
    results = operands.size() > 2 && sizeOfRegister(operands[0].reg) == 4 ? 2 : 1;
    break;
  case ARM_INS_VLD1:
  case ARM_INS_VLD2:
  case ARM_INS_VLD3:
  case ARM_INS_VLD4:
    results = std::ranges::find(operands, ARM_OP_MEM, &cs_arm_op::type) - operands.begin();
    break;
  case ARM_INS_MRC:
  case ARM_INS_MRRC:
    results = operands.size();
    break;
  case ARM_INS_CDP:
  case ARM_INS_CDP2:
  case ARM_INS_LDRT:
  case ARM_INS_LDRBT:
  case ARM_INS_STRT:
  case ARM_INS_STRBT:
    out.isUnusual = true;
    break;
  default:
    break;
  }
  for (const cs_arm_op &operand : operands.take_front(results))
    if (decoded.id != ARM_INS_MRC || operand.reg != ARM_REG_PC)
      clobber(operand);

  const auto *memory = std::ranges::find(operands, ARM_OP_MEM, &cs_arm_op::type);
  if (memory == operands.end() || !detail.writeback)
    return;
  // A vector load or store steps its base past its list; a coprocessor's, by its offset.
  const Register base = registerOf(memory->mem.base);
  const auto isDouble = [](const cs_arm_op &each) {
    return each.type == ARM_OP_REG && sizeOfRegister(each.reg) == 8;
  };
  if (memory == &operands.back() && isDouble(operands[0]) && decoded.op_str[0] == '{' &&
      !llvm::StringRef(decoded.op_str).contains("]}"))
    out.adjust(base, 8 * llvm::count_if(operands, isDouble));
  else
    out.clobber(base);
}

} // namespace clew::arm
