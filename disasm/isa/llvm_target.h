// LLVM's own disassembler, for what Capstone does not know.
#pragma once

#include "disasm/support/address.h"

#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>

namespace clew {

struct LlvmTarget {
  /// For x86 or RISC-V.
  explicit LlvmTarget(llvm::StringRef cpu, llvm::StringRef features = {});

  /// The instruction that `bytes` start with, in assembly language.
  std::string print(llvm::ArrayRef<std::uint8_t> bytes, Address address) const;

  const llvm::Triple triple;
  const llvm::Target &target;
  const llvm::MCTargetOptions options;
  const std::unique_ptr<llvm::MCRegisterInfo> registers;
  const std::unique_ptr<llvm::MCAsmInfo> syntax;
  const std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
  const std::unique_ptr<llvm::MCInstrInfo> instructions;
  llvm::MCContext context;
  const std::unique_ptr<llvm::MCDisassembler> disassembler;
};

} // namespace clew
