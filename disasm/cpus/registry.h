// Finds a CPU by its triple, or by the name that a user gives it.
#pragma once

#include "disasm/isa/architecture.h"

#include <llvm/TargetParser/Triple.h>

namespace clew {

/// Null if Clew does not support the target.
const Architecture *findArchitecture(const llvm::Triple &triple);

/// By the number that a minidump has for it. Null if there is none.
const Architecture *findDumpedCpu(std::uint16_t code, bool isWindows);

/// What an ELF file for a CPU says of it.
struct NamedCpu {
  const Architecture *architecture = nullptr;
  bool isBigEndian = false;
  std::uint32_t flags = 0;
  /// The contents of `.ARM.attributes`, if it needs them.
  llvm::StringRef attributes;
};

/// Absent if the name is of no CPU that Clew supports.
std::optional<NamedCpu> findCpu(llvm::StringRef name);

/// One of `cpuNames`.
llvm::StringRef nameOfCpu(const CodeFormat &format);

/// For error messages.
inline constexpr llvm::StringRef cpuNames =
    "cortex-m, arm, aarch64, i386, x86-64, mips, mipsel, mips64, mips64el, riscv32 or riscv64";

} // namespace clew
