// Little-endian AArch64.
#pragma once

#include "disasm/isa/architecture.h"

#include <llvm/TargetParser/Triple.h>

namespace clew::aarch64 {

// NOLINTNEXTLINE(readability-identifier-naming): these are spelt as in the manual.
enum : Register { x0 = 0, x8 = 8, x19 = 19, x29 = 29, lr, sp, d8, d15 = d8 + 7, signing, granules };

const Architecture *find(const llvm::Triple &triple);
SignalFrames signalFrames();
std::unique_ptr<Lifter> makeLifter(const CodeFormat &format);

} // namespace clew::aarch64
