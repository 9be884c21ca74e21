#include "disasm/cpus/x86/newer_instructions.h"

#include "disasm/isa/llvm_target.h"

#include <llvm/MC/MCInst.h>

namespace clew::x86 {

NewerInstructions::NewerInstructions(const Architecture &architecture)
    : architecture(architecture),
      tables(std::make_unique<LlvmTarget>(architecture.pointerSize == 8 ? "x86_64" : "i686")) {}

NewerInstructions::~NewerInstructions() = default;

bool NewerInstructions::lift(llvm::ArrayRef<std::uint8_t> bytes, Lifting &out) {
  llvm::MCInst instruction;
  std::uint64_t size = 0;
  if (tables->disassembler->getInstruction(instruction, size, bytes, 0, llvm::nulls()) !=
      llvm::MCDisassembler::Success)
    return false;
  const llvm::MCInstrDesc &description = tables->instructions->get(instruction.getOpcode());
  // LLVM takes a prefix for an instruction when nothing valid follows it.
  const bool isPrefix = tables->instructions->getName(instruction.getOpcode()).ends_with("_PREFIX");
  if (isPrefix || description.isBranch() || description.isCall() || description.isReturn())
    return false;

  const auto clobber = [&](llvm::MCRegister written) {
    for (const llvm::MCPhysReg whole : tables->registers->superregs_inclusive(written))
      if (const auto reg = architecture.fromDwarf(tables->registers->getDwarfRegNum(whole, false)))
        out.clobber(*reg);
  };
  for (const llvm::MCOperand &operand :
       llvm::ArrayRef(instruction.begin(), instruction.end()).take_front(description.getNumDefs()))
    if (operand.isReg() && operand.getReg() != 0)
      clobber(operand.getReg());
  for (const llvm::MCPhysReg written : description.implicit_defs())
    clobber(written);
  out.clobberFlags();
  out.size = size;
  return size != 0;
}

} // namespace clew::x86
