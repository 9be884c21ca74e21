// MIPS o32 and n64, in both byte orders. See ../cpu.h.
#pragma once

#include "../cpu.h"

enum { CpuMachine = 8, CpuStackPointer = 29, CpuLink = 31, CpuRegisterCount = 32 };
enum { CpuPushedByCall = 0, CpuReturnsByPop = false, CpuModeBit = 1 };
enum { CpuCalleeSaved = 0x50ff0000 };
static const uint8_t cpuFramePointers[] = {30};

// li v0, number; syscall
#define CPU_TRAMPOLINE(number, context)                                                            \
  {{CLEW_WORD(0x24020000 + (number)), CLEW_WORD(0x0000000c)}, 8, 1 | 1 << 4, context}

#if _MIPS_SZPTR == 64
#define CPU_NAME "mips64"
#define CPU_STORE(reg) "sd $" #reg ", " #reg "*8(%1)\n"
enum { CpuContextRegisters = 40, CpuContextPc = 40 + 576 };
static const struct ClewTrampoline cpuTrampolines[] = {CPU_TRAMPOLINE(5211, 24 + 128)};
#else
#define CPU_NAME "mips"
#define CPU_STORE(reg) "sw $" #reg ", " #reg "*4(%1)\n"
// A register has 8 bytes there all the same.
enum { CpuContextPc = 24 + 8 + (4 * CLEW_IS_BIG_ENDIAN), CpuContextRegisters = CpuContextPc + 8 };
static const struct ClewTrampoline cpuTrampolines[] = {CPU_TRAMPOLINE(4119, 0),
                                                       CPU_TRAMPOLINE(4193, 24 + 128)};
#endif

static inline unsigned cpuContextOffset(unsigned reg) { return CpuContextRegisters + (reg * 8); }

/// MIPS16e cannot name most registers.
#define CPU_ENTRY __attribute__((nomips16))

CLEW_ALWAYS_INLINE CPU_ENTRY void cpuCapture(struct ClewRegisters *registers) {
  register uintptr_t *values __asm__("$2") = registers->values;
  register uintptr_t pc __asm__("$3");
  __asm__ volatile(CPU_STORE(16) CPU_STORE(17) CPU_STORE(18) CPU_STORE(19) CPU_STORE(20)
                       CPU_STORE(21) CPU_STORE(22) CPU_STORE(23) CPU_STORE(28) CPU_STORE(29)
                           CPU_STORE(30) ".set push; .set noreorder\n"
                                         "bal 1f; nop; 1: move %0, $31; .set pop"
                   : "=&r"(pc)
                   : "r"(values)
                   : "$31", "memory");
  registers->pc = pc;
  registers->known = CpuCalleeSaved | 1U << CpuStackPointer;
}

static inline uintptr_t cpuStripSignature(uintptr_t address) { return address; }

static inline bool cpuIsIndirectCall(uint32_t instruction) {
  return (instruction & 0xfc1f003f) == 9;
}

static inline bool cpuFollowsCall(const uint8_t *after, uintptr_t address) {
  // Compressed code is taken on trust.
  if (address & CpuModeBit)
    return true;
  const uint32_t call = clewWordAt(after - 8);
  // jal, jalx, and the branches that link.
  return address % 4 == 0 && (cpuIsIndirectCall(call) || call >> 26 == 3 || call >> 26 == 29 ||
                              (call & 0xfc1c0000) == 0x04100000);
}

static inline bool cpuCalled(const uint8_t *after, const struct ClewRegisters *caller,
                             uintptr_t target) {
  // Compressed code is not decoded. If it is position-independent, it calls through t9.
  if (caller->pc & CpuModeBit)
    return (caller->values[25] ^ target) <= CpuModeBit;
  const uint32_t call = clewWordAt(after - 8);
  return cpuIsIndirectCall(call) && (caller->values[call >> 21 & 31] ^ target) <= CpuModeBit;
}
