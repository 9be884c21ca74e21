// The ARM procedure call standard.
#include "disasm/cpus/arm/cortex_m/cortex_m.h"

#include <llvm/BinaryFormat/ELF.h>

namespace clew::arm {
namespace {

Architecture describe() {
  Architecture abi{.name = "ARM", .pointerSize = 4, .elfMachine = llvm::ELF::EM_ARM};
  abi.addRegisters("r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 sp lr", 0, 4);
  abi.addRegisters("d8 d9 d10 d11 d12 d13 d14 d15", 264, 8);
  // GCC places a double in s16 and s17, which a debugger unwinds apart from d8.
  for (const Register reg : RegisterSet::range(d8, d15))
    abi.registers[reg].dwarfHalves = 80 + (2 * (reg - d8));
  abi.stackPointer = sp;
  abi.returnAddress = lr;
  abi.calleeSaved = RegisterSet::range(r4, r11) | RegisterSet::range(d8, d15);
  abi.framePointers = {r7, r11};
  abi.stackAlignment = 8;
  abi.firstArgument = r0;
  abi.profilingHook = {"__gnu_mcount_nc", 4};
  abi.instructionAlignment = 4;
  abi.hasModeBit = true;
  abi.systemCalls = {.number = r7,
                     .result = r0,
                     .exits = {1, 119, 173, 248},
                     .clones = {120, 435},
                     .secondArgument = r0 + 1};
  abi.signalFrames = signalFrames();
  abi.coreRegisters = {.general = CoreRegisters::consecutive(0, 15),
                       .programCounter = 15,
                       .status = 16,
                       .compressedFlag = 1U << 5};
  abi.breakpad = {"arm", "", "lr"};
  abi.makeLifter = makeLifter;
  return abi;
}

Architecture describeProfileM() {
  Architecture abi = describe();
  abi.name = "Cortex-M";
  // DWARF has no number for it. This is the first of those that are left to vendors.
  abi.addRegisters("psp", 8192, 4);
  abi.systemCalls = {.number = r7, .result = r0};
  abi.signalFrames.layouts.clear();
  abi.entryPassesMain = abi.generatesCode = false;
  abi.startsTasksByJump = true;
  abi.microcontroller = &cortex_m::microcontroller();
  abi.makeLifter = cortex_m::makeLifter;
  return abi;
}

} // namespace

const Architecture &cortex_m::architecture() {
  static const Architecture abi = describeProfileM();
  return abi;
}

const Architecture *find(const llvm::Triple &triple) {
  static const Architecture abi = describe();
  if (!(triple.isARM() || triple.isThumb()) || !triple.isLittleEndian())
    return nullptr;
  return triple.isArmMClass() ? &cortex_m::architecture() : &abi;
}

} // namespace clew::arm
