#include "disasm/cpus/x86/newer_instructions.h"

#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include <mutex>

namespace clew::x86 {
namespace {

const llvm::Target *findTarget(const llvm::Triple &triple) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86Disassembler();
  });
  std::string unused;
  return llvm::TargetRegistry::lookupTarget(triple, unused);
}

} // namespace

struct NewerInstructions::Tables {
  Tables(const llvm::Target &target, const llvm::Triple &triple)
      : registers(target.createMCRegInfo(triple)),
        syntax(target.createMCAsmInfo(*registers, triple, options)),
        subtarget(target.createMCSubtargetInfo(triple, "", "")),
        instructions(target.createMCInstrInfo()),
        context(triple, syntax.get(), registers.get(), subtarget.get()),
        disassembler(target.createMCDisassembler(*subtarget, context)) {}

  llvm::MCTargetOptions options;
  std::unique_ptr<llvm::MCRegisterInfo> registers;
  std::unique_ptr<llvm::MCAsmInfo> syntax;
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
  std::unique_ptr<llvm::MCInstrInfo> instructions;
  llvm::MCContext context;
  std::unique_ptr<llvm::MCDisassembler> disassembler;
};

NewerInstructions::NewerInstructions(const Architecture &architecture)
    : architecture(architecture) {
  const llvm::Triple triple(architecture.pointerSize == 8 ? "x86_64-linux" : "i686-linux");
  tables = std::make_unique<Tables>(*findTarget(triple), triple);
}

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
