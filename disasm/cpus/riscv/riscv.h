// Little-endian RV32 and RV64, under Linux or on a microcontroller.
#pragma once

#include "disasm/isa/lifter.h"

#include <llvm/TargetParser/Triple.h>

namespace clew::riscv {

// NOLINTBEGIN(readability-identifier-naming): these are spelt as in the manual.
enum : Register {
  zero,
  ra,
  sp,
  gp,
  tp,
  t0,
  s0 = 8,
  s1,
  a0,
  a7 = 17,
  s2,
  s11 = 27,
  t6 = 31,
  fs0,
  fs2 = fs0 + 2,
  fs11 = fs0 + 11,
  mepc,
  mscratch,
  vlenb
};
// NOLINTEND(readability-identifier-naming)

const Architecture *find(const llvm::Triple &triple);
std::unique_ptr<Lifter> makeLifter(const CodeFormat &format);
Landmarks findLandmarks(llvm::ArrayRef<std::uint8_t> code, Address start);
std::vector<std::string> describeFault(LogNames::Reader read);

/// The four-byte instruction that a two-byte one stands for. Zero if there is none.
std::uint32_t expand(std::uint16_t halfword, bool isWide);

} // namespace clew::riscv
