// x86-64 and i386.
#pragma once

#include "disasm/isa/architecture.h"

#include <llvm/TargetParser/Triple.h>

namespace clew::x86 {

/// In the order of their encoding, at either width. The program counter follows the last.
enum : Register { ax, cx, dx, bx, sp, bp, si, di, r8, r9, r10, r11, r12, r13, r14, r15 };

const Architecture *find(const llvm::Triple &triple);
SignalFrames signalFrames64();
SignalFrames signalFrames32();
std::unique_ptr<Lifter> makeLifter(const CodeFormat &format);

} // namespace clew::x86
