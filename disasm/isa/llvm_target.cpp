#include "disasm/isa/llvm_target.h"

#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/Support/TargetSelect.h>

#include <mutex>

namespace clew {
namespace {

const llvm::Target &findTarget(const llvm::Triple &triple) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    for (const auto initialize : {LLVMInitializeX86TargetInfo, LLVMInitializeX86TargetMC,
                                  LLVMInitializeX86Disassembler, LLVMInitializeRISCVTargetInfo,
                                  LLVMInitializeRISCVTargetMC, LLVMInitializeRISCVDisassembler})
      initialize();
  });
  std::string unused;
  return *llvm::TargetRegistry::lookupTarget(triple, unused);
}

} // namespace

LlvmTarget::LlvmTarget(llvm::StringRef cpu, llvm::StringRef features)
    : triple(cpu + "-unknown-linux"), target(findTarget(triple)),
      registers(target.createMCRegInfo(triple)),
      syntax(target.createMCAsmInfo(*registers, triple, options)),
      subtarget(target.createMCSubtargetInfo(triple, "", features)),
      instructions(target.createMCInstrInfo()),
      context(triple, syntax.get(), registers.get(), subtarget.get()),
      disassembler(target.createMCDisassembler(*subtarget, context)) {}

std::string LlvmTarget::print(llvm::ArrayRef<std::uint8_t> bytes, Address address) const {
  llvm::MCInst instruction;
  if (std::uint64_t size = 0;
      disassembler->getInstruction(instruction, size, bytes, address, llvm::nulls()) !=
      llvm::MCDisassembler::Success)
    return "(unknown)";
  const std::unique_ptr<llvm::MCInstPrinter> printer(
      target.createMCInstPrinter(triple, 0, *syntax, *instructions, *registers));
  printer->setPrintBranchImmAsAddress(true);
  std::string text;
  llvm::raw_string_ostream out(text);
  printer->printInst(&instruction, address, "", *subtarget, out);
  std::ranges::replace(text, '\t', ' ');
  return llvm::StringRef(text).trim().str();
}

} // namespace clew
