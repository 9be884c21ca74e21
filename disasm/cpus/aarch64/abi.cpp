// The AArch64 procedure call standard.
#include "disasm/cpus/aarch64/aarch64.h"

#include <llvm/BinaryFormat/ELF.h>

namespace clew::aarch64 {
namespace {

Architecture describe() {
  Architecture abi{.name = "AArch64", .pointerSize = 8};
  for (unsigned number = x0; number <= x29; ++number)
    abi.addRegisters("x" + std::to_string(number), number, 8);
  abi.addRegisters("lr sp", lr, 8);
  abi.addRegisters("d8 d9 d10 d11 d12 d13 d14 d15", 72, 8);
  abi.addRegisters("ra_sign_state", 34, 8);
  abi.addRegisters("vg", 46, 8);
  abi.elfMachine = llvm::ELF::EM_AARCH64;
  abi.stackPointer = sp;
  abi.returnAddress = lr;
  abi.calleeSaved = RegisterSet::range(x19, x29) | RegisterSet::range(d8, d15);
  abi.framePointers = {x29};
  abi.stackAlignment = 16;
  abi.firstArgument = x0;
  abi.signingState = signing;
  abi.addressWidths = {39, 42, 47, 48};
  abi.vectorGranules = granules;
  abi.instructionAlignment = 4;
  abi.systemCalls = {.number = x8,
                     .result = x0,
                     .exits = {93, 94, 139},
                     .clones = {220, 435},
                     .secondArgument = x0 + 1};
  abi.signalFrames = signalFrames();
  abi.coreRegisters = {CoreRegisters::consecutive(0, 32), 32};
  abi.breakpad = {"arm64", "", "x30"};
  abi.dumpContext = {{12, 0x8003}, {.programCounter = 8 + (32 * 8), .slotSize = 8}};
  abi.dumpContext.slots.place(8, RegisterSet::range(x0, sp));
  abi.logNames.synonyms = {{"fp", "x29"}, {"x30", "lr"}, {"elr", "pc"}};
  abi.makeLifter = makeLifter;
  return abi;
}

} // namespace

const Architecture *find(const llvm::Triple &triple) {
  static const Architecture abi = describe();
  return triple.getArch() == llvm::Triple::aarch64 ? &abi : nullptr;
}

} // namespace clew::aarch64
