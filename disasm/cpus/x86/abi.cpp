// The System V and Windows ABIs of x86-64 and i386.
#include "disasm/cpus/x86/x86.h"

#include <llvm/BinaryFormat/ELF.h>

namespace clew::x86 {
namespace {

Architecture describe(llvm::StringRef name, unsigned pointerSize) {
  Architecture abi{.name = name, .pointerSize = pointerSize};
  abi.elfMachine = pointerSize == 8 ? llvm::ELF::EM_X86_64 : llvm::ELF::EM_386;
  abi.stackPointer = sp;
  abi.pushedByCall = pointerSize;
  abi.framePointers = {bp};
  abi.stackAlignment = 16;
  abi.breakpad = {pointerSize == 4 ? "x86" : "x86_64", "$"};
  abi.makeLifter = makeLifter;
  return abi;
}

Architecture describe64() {
  Architecture abi = describe("x86-64", 8);
  abi.registers = {{"rax", 0, 8}, {"rcx", 2, 8}, {"rdx", 1, 8}, {"rbx", 3, 8},
                   {"rsp", 7, 8}, {"rbp", 6, 8}, {"rsi", 4, 8}, {"rdi", 5, 8}};
  abi.addRegisters("r8 r9 r10 r11 r12 r13 r14 r15 rip", 8, 8);
  abi.returnAddress = r15 + 1;
  abi.calleeSaved = {bx, bp, r12, r13, r14, r15};
  abi.firstArgument = di;
  abi.coreRegisters = {{10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0}, 16};
  abi.dumpContext = {{9}, {.programCounter = 0xf8, .slotSize = 8}};
  abi.dumpContext.slots.place(
      0x78, {ax, cx, dx, bx, sp, bp, si, di, r8, r9, r10, r11, r12, r13, r14, r15});
  abi.logNames.synonyms = {{"ip", "pc"}};
  abi.systemCalls = {.number = ax,
                     .result = ax,
                     .exits = {15, 60, 231},
                     .clones = {56, 435},
                     .secondArgument = si};
  abi.signalFrames = signalFrames64();
  return abi;
}

Architecture describe32() {
  Architecture abi = describe("i386", 4);
  abi.addRegisters("eax ecx edx ebx esp ebp esi edi eip", 0, 4);
  abi.returnAddress = di + 1;
  abi.calleeSaved = {bx, bp, si, di};
  // A function that returns a structure pops the pointer to it.
  abi.maxCalleePop = 4;
  abi.globalPointer = bx;
  abi.coreRegisters = {{6, 1, 2, 0, 15, 5, 3, 4}, 12};
  abi.dumpContext = {{0}, {.programCounter = 0xb8, .slotSize = 4}};
  abi.dumpContext.slots.place(0x9c, {di, si, bx, dx, cx, ax, bp});
  abi.dumpContext.slots.place(0xc4, {sp});
  abi.logNames.synonyms = {{"ip", "pc"}};
  abi.systemCalls = {.number = ax,
                     .result = ax,
                     .exits = {1, 119, 173, 252},
                     .clones = {120, 435},
                     .secondArgument = cx};
  abi.signalFrames = signalFrames32();
  return abi;
}

/// What both widths have in common on Windows.
Architecture withoutLinux(Architecture abi) {
  abi.systemCalls = {.number = ax, .result = ax};
  abi.signalFrames.layouts.clear();
  abi.globalPointer = noRegister;
  abi.stackProbeSize = ax;
  return abi;
}

Architecture describeWindows64() {
  Architecture abi = withoutLinux(describe64());
  abi.calleeSaved = abi.calleeSaved | RegisterSet{si, di};
  abi.firstArgument = cx;
  return abi;
}

Architecture describeWindows32() {
  Architecture abi = withoutLinux(describe32());
  abi.stackAlignment = 4;
  abi.maxCalleePop = 0;
  abi.calleesPopArguments = true;
  // Those for exception handling are long, and may have the security cookie checked.
  abi.frameHelpers = {.maxInstructions = 40, .mayCallAndJump = true, .takeArguments = true};
  return abi;
}

} // namespace

const Architecture *find(const llvm::Triple &triple) {
  static const Architecture wide = describe64();
  static const Architecture narrow = describe32();
  static const Architecture wideWindows = describeWindows64();
  static const Architecture narrowWindows = describeWindows32();
  if (triple.getArch() == llvm::Triple::x86_64 && !triple.isX32())
    return triple.isOSWindows() ? &wideWindows : &wide;
  if (triple.getArch() == llvm::Triple::x86)
    return triple.isOSWindows() ? &narrowWindows : &narrow;
  return nullptr;
}

} // namespace clew::x86
