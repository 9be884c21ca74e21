// RV64 and RV32. See ../cpu.h.
#pragma once

#include "../cpu.h"

#if __riscv_xlen == 64
#define CPU_NAME "riscv64"
#define CPU_SAVE(reg, number) "sd " #reg ", " #number "*8(%1)\n"
enum { CpuContextPc = 176 };
#else
#define CPU_NAME "riscv32"
#define CPU_SAVE(reg, number) "sw " #reg ", " #number "*4(%1)\n"
enum { CpuContextPc = 160 };
#endif
enum { CpuMachine = 243, CpuStackPointer = 2, CpuLink = 1, CpuRegisterCount = 32 };
enum { CpuPushedByCall = 0, CpuReturnsByPop = false, CpuModeBit = 0, CpuCalleeSaved = 0x0ffc0300 };
static const uint8_t cpuFramePointers[] = {8};

/// The pc is in the place of x0, which nothing counts from.
static inline unsigned cpuContextOffset(unsigned reg) {
  return CpuContextPc + (reg * sizeof(uintptr_t));
}

CLEW_ALWAYS_INLINE void cpuCapture(struct ClewRegisters *registers) {
  register uintptr_t *values __asm__("t1") = registers->values;
  register uintptr_t pc __asm__("t2");
  // clang-format off
  __asm__ volatile(CPU_SAVE(ra, 1) CPU_SAVE(sp, 2) CPU_SAVE(s0, 8) CPU_SAVE(s1, 9) CPU_SAVE(s2, 18)
                   CPU_SAVE(s3, 19) CPU_SAVE(s4, 20) CPU_SAVE(s5, 21) CPU_SAVE(s6, 22) CPU_SAVE(s7, 23)
                   CPU_SAVE(s8, 24) CPU_SAVE(s9, 25) CPU_SAVE(s10, 26) CPU_SAVE(s11, 27) "auipc %0, 0"
                   : "=&r"(pc) : "r"(values) : "memory");
  // clang-format on
  registers->pc = pc;
  registers->known = CpuCalleeSaved | 1U << CpuStackPointer | 1U << CpuLink;
}

static inline uintptr_t cpuStripSignature(uintptr_t address) { return address; }

static const struct ClewTrampoline cpuTrampolines[] = {
    // li a7, rt_sigreturn; ecall
    {{CLEW_WORD(0x08b00893), CLEW_WORD(0x00000073)}, 8, 1 | 1 << 4, 128},
};

/// The register of a `jalr` or a `c.jalr` that links, or zero.
static inline unsigned cpuCallRegister(uint32_t last) {
  if ((last >> 16 & 0xf07f) == 0x9002)
    return last >> 23 & 31;
  return (last & 0x7dff) == 0x00e7 ? last >> 15 & 31 : 0;
}

static inline bool cpuFollowsCall(const uint8_t *after, uintptr_t address) {
  const uint32_t last = clewWordAt(after - 4);
  // `jal` to ra or t0, or RV32's `c.jal`.
  return address % 2 == 0 && (cpuCallRegister(last) != 0 || (last & 0xdff) == 0x0ef ||
                              (sizeof address == 4 && (last >> 16 & 0xe003) == 0x2001));
}

static inline bool cpuCalled(const uint8_t *after, const struct ClewRegisters *caller,
                             uintptr_t target) {
  const unsigned reg = cpuCallRegister(clewWordAt(after - 4));
  return reg != 0 && (caller->values[reg] ^ target) < 2;
}
