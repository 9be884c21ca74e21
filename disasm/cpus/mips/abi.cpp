// The o32 and n64 ABIs.
#include "disasm/cpus/mips/mips.h"

#include <llvm/BinaryFormat/ELF.h>

namespace clew::mips {
namespace {

Architecture describe(llvm::StringRef name, unsigned word, llvm::StringRef argumentsAndTemporaries,
                      unsigned firstSavedFloat) {
  Architecture abi{.name = name, .pointerSize = word};
  abi.addRegisters("zero at v0 v1", zero, word);
  abi.addRegisters(argumentsAndTemporaries, a0, word);
  abi.addRegisters("s0 s1 s2 s3 s4 s5 s6 s7 t8 t9 k0 k1 gp sp fp ra", s0, word);
  for (unsigned number = firstSavedFloat; number < 32; ++number)
    abi.addRegisters("f" + std::to_string(number), dwarfNumberOfF0 + number, word);
  abi.elfMachine = llvm::ELF::EM_MIPS;
  abi.stackPointer = sp;
  abi.returnAddress = ra;
  abi.calleeSaved = RegisterSet::range(s0, s7) | RegisterSet{fp} |
                    RegisterSet::range(ra + 1, abi.registers.size() - 1);
  abi.framePointers = {fp};
  abi.stackAlignment = 2 * word;
  abi.globalPointer = gp;
  abi.entryAddress = t9;
  abi.firstArgument = a0;
  abi.instructionAlignment = 4;
  abi.hasModeBit = true;
  // An o32 core has six unused words before r0. After r31 come lo, hi and the pc.
  const unsigned first = word == 4 ? 6 : 0;
  abi.coreRegisters = {CoreRegisters::consecutive(first, 32), first + 34};
  abi.breakpad = {word == 4 ? "mips" : "mips64", "$", "ra", 2 * word};
  abi.dumpContext = {{static_cast<std::uint16_t>(word == 4 ? 1 : 0x8004)},
                     {.programCounter = 312, .slotSize = 8}};
  abi.dumpContext.slots.place(8, RegisterSet::range(zero, ra));
  abi.logNames.synonyms = {{"s8", "fp"}};
  abi.makeLifter = makeLifter;
  return abi;
}

Architecture describeO32() {
  Architecture abi = describe("MIPS32", 4, "a0 a1 a2 a3 t0 t1 t2 t3 t4 t5 t6 t7", 20);
  abi.systemCalls = {.number = v0,
                     .result = v0,
                     .exits = {4001, 4119, 4193, 4246},
                     .clones = {4120, 4435},
                     .secondArgument = a0 + 1};
  abi.profilingHook = {"_mcount", 8, assemblerTemporary};
  abi.signalFrames = signalFramesO32();
  return abi;
}

Architecture describeN64(const Architecture &o32) {
  Architecture abi = describe("MIPS64", 8, "a0 a1 a2 a3 a4 a5 a6 a7 t0 t1 t2 t3", 24);
  abi.breakpad.namesLike = &o32;
  abi.calleeSaved.insert(gp);
  abi.profilingHook = {"_mcount", 0, assemblerTemporary};
  abi.systemCalls = {.number = v0,
                     .result = v0,
                     .exits = {5058, 5205, 5211},
                     .clones = {5055, 5435},
                     .secondArgument = a0 + 1};
  abi.signalFrames = signalFramesN64();
  return abi;
}

} // namespace

const Architecture *find(const llvm::Triple &triple) {
  static const Architecture o32 = describeO32();
  static const Architecture n64 = describeN64(o32);
  if (!triple.isMIPS() || triple.getSubArch() == llvm::Triple::MipsSubArch_r6 ||
      triple.getEnvironmentName().ends_with("abin32"))
    return nullptr;
  return triple.isMIPS64() ? &n64 : &o32;
}

} // namespace clew::mips
