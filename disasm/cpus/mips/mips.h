// MIPS32 and MIPS64 before release 6, in both byte orders, with MIPS16e and microMIPS.
#pragma once

#include "disasm/isa/architecture.h"

#include <llvm/TargetParser/Triple.h>

namespace clew::mips {

/// The callee-saved floating-point registers follow `ra`, and end with f31.
// NOLINTNEXTLINE(readability-identifier-naming): these are spelt as in the manual.
enum : Register {
  zero,
  assemblerTemporary,
  v0,
  a0 = 4,
  a3 = 7,
  s0 = 16,
  s7 = 23,
  t9 = 25,
  gp = 28,
  sp,
  fp,
  ra
};

inline constexpr unsigned dwarfNumberOfF0 = 32;

const Architecture *find(const llvm::Triple &triple);
SignalFrames signalFramesO32();
SignalFrames signalFramesN64();
std::unique_ptr<Lifter> makeLifter(const CodeFormat &format);

} // namespace clew::mips
