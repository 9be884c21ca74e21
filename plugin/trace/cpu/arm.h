// 32-bit ARM, with Thumb. See ../cpu.h.
#pragma once

#include "../cpu.h"

#define CPU_NAME "arm"
enum { CpuMachine = 40, CpuStackPointer = 13, CpuLink = 14, CpuRegisterCount = 15 };
enum { CpuPushedByCall = 0, CpuReturnsByPop = true, CpuModeBit = 1, CpuContextPc = 32 + (15 * 4) };
enum { CpuCalleeSaved = 0xff0 };
static const uint8_t cpuFramePointers[] = {7, 11};

static inline unsigned cpuContextOffset(unsigned reg) { return 32 + (reg * 4); }

CLEW_ALWAYS_INLINE void cpuCapture(struct ClewRegisters *registers) {
  // Only what Thumb-1 has too. The pc reads as up to 8 bytes ahead.
  register uintptr_t *values __asm__("r2") = registers->values;
  register uintptr_t pc __asm__("r3");
  __asm__ volatile("mov %0, pc; str %0, [%1, #60]\n"
                   "str r4, [%1, #16]; str r5, [%1, #20]; str r6, [%1, #24]; str r7, [%1, #28]\n"
                   "mov %0, r8; str %0, [%1, #32]; mov %0, r9; str %0, [%1, #36]\n"
                   "mov %0, r10; str %0, [%1, #40]; mov %0, r11; str %0, [%1, #44]\n"
                   "mov %0, sp; str %0, [%1, #52]; mov %0, lr; str %0, [%1, #56]; ldr %0, [%1, #60]"
                   : "=&r"(pc)
                   : "r"(values)
                   : "memory");
  registers->pc = pc;
  registers->known = CpuCalleeSaved | 1U << CpuStackPointer | 1U << CpuLink;
}

static inline uintptr_t cpuStripSignature(uintptr_t address) { return address; }

static const struct ClewTrampoline cpuTrampolines[] = {
    // mov r7, #sigreturn; svc: in ARM, in the kernel's own ARM, in Thumb-1 and in Thumb-2.
    {{CLEW_WORD(0xe3a07077), CLEW_WORD(0xef000000)}, 8, 1 | 1 << 4, 0},
    {{CLEW_WORD(0xe3a07077), CLEW_WORD(0xef900077)}, 8, 1 | 1 << 4, 0},
    {{0x77, 0x27, 0x00, 0xdf}, 4, 1 | 1 << 2, 0},
    {{0x4f, 0xf0, 0x77, 0x07, 0x00, 0xdf}, 6, 1 | 1 << 4, 0},
    // mov r7, #rt_sigreturn; svc: in ARM, in the kernel's own ARM, in Thumb-1 and in Thumb-2.
    {{CLEW_WORD(0xe3a070ad), CLEW_WORD(0xef000000)}, 8, 1 | 1 << 4, 128},
    {{CLEW_WORD(0xe3a070ad), CLEW_WORD(0xef9000ad)}, 8, 1 | 1 << 4, 128},
    {{0xad, 0x27, 0x00, 0xdf}, 4, 1 | 1 << 2, 128},
    {{0x4f, 0xf0, 0xad, 0x07, 0x00, 0xdf}, 6, 1 | 1 << 4, 128},
    // An arm64 kernel gives 32-bit programs these, with the number in the `svc` too.
    {{CLEW_WORD(0xe3a07077), CLEW_WORD(0xef000077)}, 8, 1 | 1 << 4, 0},
    {{0x77, 0x27, 0x77, 0xdf}, 4, 1 | 1 << 2, 0},
    {{CLEW_WORD(0xe3a070ad), CLEW_WORD(0xef0000ad)}, 8, 1 | 1 << 4, 128},
    {{0xad, 0x27, 0xad, 0xdf}, 4, 1 | 1 << 2, 128},
};

/// The kernel's helpers for barriers, compare-and-swap and the thread pointer have no frame.
#define CPU_IS_FRAMELESS(pc) ((pc) - 0xffff0fa0 < 0x60)

/// The register of a `blx`, or -1.
static inline int cpuCallRegister(const uint8_t *after, uintptr_t address) {
  const uint32_t last = clewWordAt(after - 4);
  if (address & CpuModeBit)
    return (last >> 16 & 0xff87) == 0x4780 ? (int)(last >> 19 & 15) : -1;
  return (last & 0x0ffffff0) == 0x012fff30 ? (int)(last & 15) : -1;
}

static inline bool cpuFollowsCall(const uint8_t *after, uintptr_t address) {
  const uint32_t last = clewWordAt(after - 4);
  if (cpuCallRegister(after, address) >= 0)
    return true;
  if (address & CpuModeBit)
    return (last & 0xc000f800) == 0xc000f000;
  // bl, blx, or any jump after `mov lr, pc`.
  return address % 4 == 0 && ((last & 0x0f000000) == 0x0b000000 || last >> 25 == 0x7d ||
                              (clewWordAt(after - 8) & 0x0fffffff) == 0x01a0e00f);
}

static inline bool cpuCalled(const uint8_t *after, const struct ClewRegisters *caller,
                             uintptr_t target) {
  const int reg = cpuCallRegister(after, caller->pc);
  return reg >= 0 && reg < CpuRegisterCount && (caller->values[reg] ^ target) < 4;
}
