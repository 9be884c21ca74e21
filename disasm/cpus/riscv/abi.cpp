// The RISC-V ELF psABI.
#include "disasm/cpus/riscv/riscv.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>

namespace clew::riscv {
namespace {

constexpr unsigned dwarfNumberOfCsrs = 4096;

Architecture describe(llvm::StringRef name, unsigned word) {
  Architecture abi{.name = name, .pointerSize = word, .elfMachine = llvm::ELF::EM_RISCV};
  constexpr llvm::StringLiteral general = "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 "
                                          "s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";
  abi.addRegisters(general, 0, word);
  abi.addRegisters("fs0 fs1", 40, word);
  abi.addRegisters("fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11", 50, word);
  abi.addRegisters("mepc", dwarfNumberOfCsrs + 0x341, word);
  abi.addRegisters("mscratch", dwarfNumberOfCsrs + 0x340, word);
  abi.addRegisters("vlenb", dwarfNumberOfCsrs + 0xc22, word);
  abi.stackPointer = sp;
  abi.returnAddress = ra;
  abi.secondLink = t0;
  abi.trapLink = mepc;
  abi.calleeSaved =
      RegisterSet{s0, s1} | RegisterSet::range(s2, s11) | RegisterSet::range(fs0, fs11);
  abi.keptByCalls = {mepc, mscratch, tp};
  abi.framePointers = {s0};
  abi.stackAlignment = 16;
  abi.globalPointer = gp;
  abi.firstArgument = a0;
  abi.vectorGranules = vlenb;
  abi.instructionAlignment = 2;
  abi.frameHelpers = {.sharesEpilogues = true};
  abi.systemCalls = {.number = a7,
                     .result = a0,
                     .exits = {93, 94, 139},
                     .clones = {220, 435},
                     .secondArgument = a0 + 1};

  // Every record of a thread has the pc in the place of x0.
  const auto recordAt = [&](std::int32_t offset) {
    SignalFrame record{.systemCall = 139, .programCounter = offset, .slotSize = word};
    record.place(offset + static_cast<std::int32_t>(word), RegisterSet::range(ra, t6));
    return record;
  };
  // After a siginfo and the head of a ucontext.
  abi.signalFrames = {64, {recordAt(128 + (word == 8 ? 176 : 160))}};
  abi.dumpContext = {{static_cast<std::uint16_t>(word == 8 ? 0x8006 : 0x8005)}, recordAt(8)};
  abi.coreRegisters = {CoreRegisters::consecutive(0, 32), 0};
  abi.coreRegisters.general[zero] = UINT16_MAX;
  abi.breakpad = {word == 8 ? "riscv64" : "riscv", "", "ra"};
  abi.logNames = {{{"mepc", "pc"},
                   {"sepc", "pc"},
                   {"fp", "s0"},
                   {"cause", "mcause"},
                   {"scause", "mcause"},
                   {"tval", "mtval"},
                   {"stval", "mtval"},
                   {"badaddr", "mtval"},
                   {"mbadaddr", "mtval"}},
                  {{"mcause", 0}, {"mtval", 0}},
                  describeFault};
  constexpr llvm::StringLiteral numbered =
      "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 x23 x24 "
      "x25 x26 x27 x28 x29 x30 x31";
  llvm::StringRef rest = general;
  for (const llvm::StringRef number : llvm::split(numbered, ' ')) {
    abi.logNames.synonyms.emplace_back(number, rest.split(' ').first);
    rest = rest.split(' ').second;
  }
  abi.findLandmarks = findLandmarks;
  abi.makeLifter = makeLifter;
  return abi;
}

} // namespace

const Architecture *find(const llvm::Triple &triple) {
  static const Architecture rv32 = describe("RISC-V 32", 4);
  static const Architecture rv64 = describe("RISC-V 64", 8);
  if (!triple.isRISCV() || !triple.isLittleEndian())
    return nullptr;
  return triple.isRISCV64() ? &rv64 : &rv32;
}

} // namespace clew::riscv
