// Turns what Capstone decoded into effects. Any instruction may write the program counter, so each
// is lifted as if it wrote a temporary, and becomes a jump afterwards.
#pragma once

#include "disasm/cpus/arm/arm.h"
#include "disasm/isa/capstone.h"
#include "disasm/isa/lifter.h"

namespace clew::arm {

/// The core register `id`, or the callee-saved double register that is exactly `id`.
inline Register registerOf(unsigned id) {
  if (id >= ARM_REG_R0 && id <= ARM_REG_R12)
    return r0 + id - ARM_REG_R0;
  if (id >= ARM_REG_D8 && id <= ARM_REG_D15)
    return d8 + id - ARM_REG_D8;
  if (id == ARM_REG_SP)
    return sp;
  if (id == ARM_REG_LR)
    return lr;
  return noRegister;
}

inline unsigned sizeOfRegister(unsigned id) {
  return id >= ARM_REG_D0 && id <= ARM_REG_D31 ? 8 : 4;
}

/// One decoded instruction on its way to effects.
class Translation {
public:
  Translation(const cs_insn &decoded, Mode mode, Lifting &out)
      : decoded(decoded), detail(decoded.detail->arm), operands(detail.operands, detail.op_count),
        isThumb(mode == Mode::Compressed), out(out) {}

  void run();

private:
  using Kind = Effect::Kind;
  static constexpr Register newProgramCounter = temporary;

  bool liftBranch();
  bool liftSingleTransfer();
  bool liftMultipleTransfer();
  bool liftArithmetic();
  void liftOther();

  void transferSingle(bool isLoad, unsigned size, bool isSigned = false);
  void transferMultiple(bool isLoad, bool isDescending, bool isBefore);
  void transfer(bool isLoad, const cs_arm_op &operand, Operand address, unsigned size,
                bool isSigned = false);
  void add(Register target, Operand left, Operand right);
  Operand programCounterValue(bool isAligned) const {
    return Operand::of(isAligned ? alignedProgramCounter : programCounter, isThumb ? 4 : 8);
  }
  Operand unknown() {
    out.clobber(secondTemporary);
    return Operand::of(secondTemporary);
  }
  Operand read(const cs_arm_op &operand);
  Register inRegister(Operand value);
  Register written(const cs_arm_op &operand);
  void clobber(const cs_arm_op &operand);

  const cs_insn &decoded;
  const cs_arm &detail;
  llvm::ArrayRef<cs_arm_op> operands;
  bool isThumb;
  bool writesProgramCounter = false;
  bool isReturn = false;
  Lifting &out;
};

} // namespace clew::arm
