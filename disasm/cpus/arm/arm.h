// 32-bit ARM, with Thumb-1 and Thumb-2.
#pragma once

#include "disasm/isa/architecture.h"

#include <llvm/TargetParser/Triple.h>

namespace clew::arm {

enum : Register { r0 = 0, r4 = 4, r7 = 7, r11 = 11, r12, sp, lr, d8, d15 = d8 + 7 };

const Architecture *find(const llvm::Triple &triple);
SignalFrames signalFrames();
std::unique_ptr<Lifter> makeLifter(const CodeFormat &format);

} // namespace clew::arm
