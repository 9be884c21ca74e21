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
  abi.dumpContext = {{5}, {.programCounter = 64, .slotSize = 4}, 68};
  abi.dumpContext.slots.place(4, RegisterSet::range(r0, lr));
  abi.logNames.synonyms = {{"r13", "sp"},    {"r14", "lr"},     {"r15", "pc"}, {"ip", "r12"},
                           {"fp", "r11"},    {"sl", "r10"},     {"sb", "r9"},  {"psr", "xpsr"},
                           {"cpsr", "xpsr"}, {"retpsr", "xpsr"}};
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
  abi.logNames.synonyms.insert(abi.logNames.synonyms.end(), {{"spmain", "msp"},
                                                             {"spprocess", "psp"},
                                                             {"excret", "exc_return"},
                                                             {"exreturn", "exc_return"},
                                                             {"exceptionreturn", "exc_return"},
                                                             {"exclr", "exc_return"},
                                                             {"lrexc", "exc_return"},
                                                             {"mmar", "mmfar"},
                                                             {"mfsr", "mmfsr"}});
  abi.logNames.faultRegisters = {{"cfsr", 0xe000ed28}, {"hfsr", 0xe000ed2c}, {"mmfar", 0xe000ed34},
                                 {"bfar", 0xe000ed38}, {"sfsr", 0xe000ede4}, {"sfar", 0xe000ede8},
                                 {"mmfsr", 0},         {"bfsr", 0},          {"ufsr", 0}};
  abi.logNames.describeFault = cortex_m::describeFault;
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
