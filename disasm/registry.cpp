// The one place that lists the CPUs.
#include "disasm/aarch64/aarch64.h"
#include "disasm/arm/arm.h"
#include "disasm/mips/mips.h"
#include "disasm/x86/x86.h"

namespace clew {

const Architecture *findArchitecture(const llvm::Triple &triple) {
  for (const auto find : {x86::find, arm::find, aarch64::find, mips::find})
    if (const Architecture *architecture = find(triple))
      return architecture;
  return nullptr;
}

} // namespace clew
