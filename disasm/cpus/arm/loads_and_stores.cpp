// The part of Translation that moves registers to and from memory.
#include "disasm/cpus/arm/translation.h"

namespace clew::arm {

void Translation::transfer(bool isLoad, const cs_arm_op &operand, Operand address, unsigned size,
                           bool isSigned) {
  if (isLoad)
    out.load(written(operand), address, size, isSigned);
  else
    out.store(address, registerOf(operand.reg), size);
}

void Translation::transferSingle(bool isLoad, unsigned size, bool isSigned) {
  const auto *memory = std::ranges::find(operands, ARM_OP_MEM, &cs_arm_op::type);
  if (memory == operands.end())
    return liftOther();
  const Register base = registerOf(memory->mem.base);
  const bool isPostIndexed = memory != &operands.back();
  const cs_arm_op &step = operands.back();
  // Capstone shows a negative offset in the number, in a flag, or both; its text is reliable.
  const bool isNegative = llvm::StringRef(decoded.op_str).contains('-');

  Operand offset;
  if (isPostIndexed)
    offset = read(step);
  else if (step.mem.index == ARM_REG_INVALID)
    offset = Operand::constant(step.mem.disp);
  else if (step.shift.type == ARM_SFT_INVALID || step.shift.type == ARM_SFT_LSL)
    offset = Operand::shifted(registerOf(step.mem.index), step.shift.value);
  else
    offset = unknown();
  offset.offset = std::abs(offset.offset);

  const bool isLiteral = memory->mem.base == ARM_REG_PC;
  if (isNegative && !isLiteral)
    out.compute(Kind::Subtract, secondTemporary, base, offset);
  else if (isNegative)
    add(secondTemporary, programCounterValue(true), Operand::constant(-offset.offset));
  else
    add(secondTemporary, isLiteral ? programCounterValue(true) : Operand::of(base), offset);

  Operand address = Operand::of(isPostIndexed ? base : secondTemporary);
  for (const cs_arm_op &operand : llvm::ArrayRef(operands.begin(), memory)) {
    transfer(isLoad, operand, address, size, isSigned);
    address.offset += size;
  }
  if (isPostIndexed || llvm::StringRef(decoded.op_str).ends_with('!'))
    out.assign(base, Operand::of(secondTemporary));
  isReturn = base == sp && isPostIndexed;
}

bool Translation::liftSingleTransfer() {
  switch (decoded.id) {
  case ARM_INS_LDR:
  case ARM_INS_LDRD:
    transferSingle(true, 4);
    return true;
  case ARM_INS_LDRB:
  case ARM_INS_LDRSB:
    transferSingle(true, 1, decoded.id == ARM_INS_LDRSB);
    return true;
  case ARM_INS_LDRH:
  case ARM_INS_LDRSH:
    transferSingle(true, 2, decoded.id == ARM_INS_LDRSH);
    return true;
  case ARM_INS_STR:
  case ARM_INS_STRD:
    transferSingle(false, 4);
    return true;
  case ARM_INS_STRB:
  case ARM_INS_STRH:
    transferSingle(false, decoded.id == ARM_INS_STRB ? 1 : 2);
    return true;
  case ARM_INS_VLDR:
  case ARM_INS_VSTR:
    transferSingle(decoded.id == ARM_INS_VLDR, sizeOfRegister(operands[0].reg));
    return true;
  default:
    return false;
  }
}

void Translation::transferMultiple(bool isLoad, bool isDescending, bool isBefore) {
  const bool isImplicit = llvm::is_contained(
      {ARM_INS_PUSH, ARM_INS_POP, ARM_INS_VPUSH, ARM_INS_VPOP}, static_cast<arm_insn>(decoded.id));
  const llvm::ArrayRef<cs_arm_op> list = operands.drop_front(isImplicit ? 0 : 1);
  if (list.empty())
    return;
  const Register base = isImplicit ? Register{sp} : registerOf(operands[0].reg);
  const std::int64_t size = sizeOfRegister(list[0].reg);
  const std::int64_t total = size * std::ssize(list);
  std::int64_t offset = (isDescending ? -total : 0) + (isBefore != isDescending ? size : 0);

  out.assign(secondTemporary, base == noRegister ? programCounterValue(false) : Operand::of(base));
  for (const cs_arm_op &operand : list) {
    // Moving the stack pointer frees what is below it, so it is loaded last.
    if (isLoad && operand.reg == ARM_REG_SP)
      continue;
    transfer(isLoad, operand,
             Operand::of(secondTemporary, offset + size * (&operand - list.data())), size);
  }
  const auto *loadedStack = llvm::find_if(list, [](auto &each) { return each.reg == ARM_REG_SP; });
  if (isLoad && loadedStack != list.end())
    out.load(sp, Operand::of(secondTemporary, offset + size * (loadedStack - list.data())), size);
  if (isImplicit || llvm::StringRef(decoded.op_str).contains('!'))
    out.assign(base, Operand::of(secondTemporary, isDescending ? -total : total));
  isReturn = true;
}

bool Translation::liftMultipleTransfer() {
  switch (decoded.id) {
  case ARM_INS_POP:
  case ARM_INS_VPOP:
  case ARM_INS_LDM:
  case ARM_INS_VLDMIA:
  case ARM_INS_LDMIB:
    transferMultiple(true, false, decoded.id == ARM_INS_LDMIB);
    return true;
  case ARM_INS_LDMDB:
  case ARM_INS_VLDMDB:
  case ARM_INS_LDMDA:
    transferMultiple(true, true, decoded.id != ARM_INS_LDMDA);
    return true;
  case ARM_INS_STM:
  case ARM_INS_VSTMIA:
  case ARM_INS_STMIB:
    transferMultiple(false, false, decoded.id == ARM_INS_STMIB);
    return true;
  case ARM_INS_PUSH:
  case ARM_INS_VPUSH:
  case ARM_INS_STMDB:
  case ARM_INS_VSTMDB:
  case ARM_INS_STMDA:
    transferMultiple(false, true, decoded.id != ARM_INS_STMDA);
    return true;
  default:
    return false;
  }
}

} // namespace clew::arm
