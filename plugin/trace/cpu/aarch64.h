// AArch64. See ../cpu.h.
#pragma once

#include "../cpu.h"

#define CPU_NAME "aarch64"
enum { CpuMachine = 183, CpuStackPointer = 31, CpuLink = 30, CpuRegisterCount = 32 };
enum { CpuPushedByCall = 0, CpuReturnsByPop = false, CpuModeBit = 0, CpuContextPc = 184 + 256 };
enum { CpuCalleeSaved = 0x3ff80000 };
static const uint8_t cpuFramePointers[] = {29};

static inline unsigned cpuContextOffset(unsigned reg) { return 184 + (reg * 8); }

CLEW_ALWAYS_INLINE void cpuCapture(struct ClewRegisters *registers) {
  register uintptr_t *values __asm__("x9") = registers->values;
  register uintptr_t pc __asm__("x10");
  __asm__ volatile("stp x19, x20, [%1, 19*8]; stp x21, x22, [%1, 21*8]; stp x23, x24, [%1, 23*8]\n"
                   "stp x25, x26, [%1, 25*8]; stp x27, x28, [%1, 27*8]; stp x29, x30, [%1, 29*8]\n"
                   "mov %0, sp; str %0, [%1, 31*8]; adr %0, ."
                   : "=&r"(pc)
                   : "r"(values)
                   : "memory");
  registers->pc = pc;
  registers->known = CpuCalleeSaved | 1U << CpuStackPointer | 1U << CpuLink;
}

static inline uintptr_t cpuStripSignature(uintptr_t address) {
  // xpaclri, which a CPU that cannot sign ignores.
  register uintptr_t link __asm__("x30") = address;
  __asm__("hint 7" : "+r"(link));
  return link;
}

static const struct ClewTrampoline cpuTrampolines[] = {
    // mov x8, #rt_sigreturn; svc #0
    {{CLEW_WORD(0xd2801168), CLEW_WORD(0xd4000001)}, 8, 1 | 1 << 4, 128},
};

/// `blr`, with or without authentication.
static inline bool cpuIsIndirectCall(uint32_t instruction) {
  return (instruction & 0xfefff000) == 0xd63f0000;
}

static inline bool cpuFollowsCall(const uint8_t *after, uintptr_t address) {
  const uint32_t last = clewWordAt(after - 4);
  return address % 4 == 0 && (last >> 26 == 0x25 || cpuIsIndirectCall(last));
}

static inline bool cpuCalled(const uint8_t *after, const struct ClewRegisters *caller,
                             uintptr_t target) {
  const uint32_t last = clewWordAt(after - 4);
  return cpuIsIndirectCall(last) && caller->values[last >> 5 & 31] == target;
}
