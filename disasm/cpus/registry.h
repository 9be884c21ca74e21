// Finds a CPU by its triple, or by the name that a user gives it.
#pragma once

#include "disasm/isa/architecture.h"

#include <llvm/TargetParser/Triple.h>

namespace clew {

/// Null if Clew does not support the target.
const Architecture *findArchitecture(const llvm::Triple &triple);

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

/// For error messages.
inline constexpr llvm::StringRef cpuNames =
    "cortex-m, arm, aarch64, i386, x86-64, mips, mipsel, mips64 or mips64el";

} // namespace clew
