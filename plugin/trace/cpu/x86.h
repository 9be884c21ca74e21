// x86-64 and i386. See ../cpu.h.
#pragma once

#include "../cpu.h"

#ifdef __x86_64__

#define CPU_NAME "x86_64"
enum { CpuMachine = 62, CpuStackPointer = 7, CpuLink = 16, CpuRegisterCount = 16 };
// QEMU 7.2 enters signal handlers with the stack misaligned.
#define CPU_ENTRY __attribute__((force_align_arg_pointer))
enum { CpuCalleeSaved = 0xf048, CpuContextPc = 40 + (16 * 8) };
static const uint8_t cpuFramePointers[] = {6};
/// DWARF's numbers, in the order of the encoding.
static const uint8_t cpuEncodedRegisters[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

static inline unsigned cpuContextOffset(unsigned reg) {
  static const uint8_t slots[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7};
  return 40 + (slots[reg] * 8);
}

CLEW_ALWAYS_INLINE void cpuCapture(struct ClewRegisters *registers) {
  __asm__ volatile("mov %%rbx, 3*8(%1); mov %%rbp, 6*8(%1); mov %%rsp, 7*8(%1)\n"
                   "mov %%r12, 12*8(%1); mov %%r13, 13*8(%1); mov %%r14, 14*8(%1)\n"
                   "mov %%r15, 15*8(%1); lea 0(%%rip), %0; nop"
                   : "=a"(registers->pc)
                   : "c"(registers->values)
                   : "memory");
  registers->known = CpuCalleeSaved | 1U << CpuStackPointer;
}

static const struct ClewTrampoline cpuTrampolines[] = {
    // mov $rt_sigreturn, %rax or %eax; syscall
    {{0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05}, 9, 1 | 1 << 7, 0},
    {{0xb8, 15, 0, 0, 0, 0x0f, 0x05}, 7, 1 | 1 << 5, 0},
};

#else

#define CPU_NAME "i386"
enum { CpuMachine = 3, CpuStackPointer = 4, CpuLink = 8, CpuRegisterCount = 8 };
enum { CpuCalleeSaved = 0xe8, CpuContextPc = 20 + (14 * 4) };
static const uint8_t cpuFramePointers[] = {5};
static const uint8_t cpuEncodedRegisters[] = {0, 1, 2, 3, 4, 5, 6, 7};

static inline unsigned cpuContextOffset(unsigned reg) { return 20 + ((11 - reg) * 4); }

__asm__(".pushsection .text.clewReadPc, \"axG\", @progbits, clewReadPc, comdat\n"
        ".ifndef clewReadPc; .weak clewReadPc; .hidden clewReadPc; .type clewReadPc, @function\n"
        "clewReadPc: mov (%esp), %eax; ret\n"
        ".size clewReadPc, . - clewReadPc; .endif; .popsection");

CLEW_ALWAYS_INLINE void cpuCapture(struct ClewRegisters *registers) {
  // Only a call can read the pc. One to the next instruction would make the compiler's CFI wrong.
  __asm__ volatile("mov %%ebx, 3*4(%1); mov %%esp, 4*4(%1); mov %%ebp, 5*4(%1)\n"
                   "mov %%esi, 6*4(%1); mov %%edi, 7*4(%1); call clewReadPc; nop"
                   : "=a"(registers->pc)
                   : "c"(registers->values)
                   : "memory");
  registers->known = CpuCalleeSaved | 1U << CpuStackPointer;
}

static const struct ClewTrampoline cpuTrampolines[] = {
    // pop %eax; mov $sigreturn, %eax; int $0x80. Its frame has only the tail of a ucontext.
    {{0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80}, 8, 1, 4 - 20},
    {{0xb8, 119, 0, 0, 0, 0xcd, 0x80}, 7, 1 | 1 << 5, -20},
    // mov $rt_sigreturn, %eax; int $0x80
    {{0xb8, 173, 0, 0, 0, 0xcd, 0x80}, 7, 1 | 1 << 5, 12 + 128},
};

#endif

enum { CpuPushedByCall = sizeof(uintptr_t), CpuReturnsByPop = true, CpuModeBit = 0 };
enum { CpuLongestIndirectCall = 7 };

static inline uintptr_t cpuStripSignature(uintptr_t address) { return address; }

/// Whether the `size` bytes before `after` are `call *operand`, less any prefix.
static inline bool cpuIsIndirectCall(const uint8_t *after, unsigned size) {
  const uint8_t *call = after - size;
  if (call[0] != 0xff || (call[1] & 0x38) != 0x10)
    return false;
  const unsigned mod = call[1] >> 6;
  const bool hasIndex = mod != 3 && (call[1] & 7) == 4;
  const bool isLong = mod == 2 || (mod == 0 && (call[1 + hasIndex] & 7) == 5);
  return size == 2U + hasIndex + (isLong ? 4 : mod == 1);
}

static inline bool cpuFollowsCall(const uint8_t *after, uintptr_t address) {
  (void)address;
  for (unsigned size = 2; size <= CpuLongestIndirectCall; ++size)
    if (cpuIsIndirectCall(after, size))
      return true;
  return after[-5] == 0xe8;
}

/// `rex` is the prefix that extends register numbers, or zero.
static inline bool cpuOperandIs(const uint8_t *call, unsigned rex,
                                const struct ClewRegisters *caller, uintptr_t target) {
  const unsigned mod = call[1] >> 6;
  const bool hasIndex = mod != 3 && (call[1] & 7) == 4;
  const unsigned base = call[1 + hasIndex] & 7;
  const uint8_t *displacement = call + 2 + hasIndex;
  uintptr_t value = caller->values[cpuEncodedRegisters[base | (rex & 1) << 3]];
  if (mod == 3)
    return value == target;
  if (mod == 0 && base == 5)
    value = sizeof value == 8 && !hasIndex ? caller->pc : 0;
  if (mod == 1)
    value += (uintptr_t)(int8_t)*displacement;
  else if (mod == 2 || base == 5)
    value += (uintptr_t)(int32_t)clewWordAt(displacement);
  const unsigned index = (call[2] >> 3 & 7) | (rex & 2) << 2;
  if (hasIndex && index != 4)
    value += caller->values[cpuEncodedRegisters[index]] << (call[2] >> 6);
  return clewCopy(&value, (const void *)value, sizeof value) && value == target;
}

static inline bool cpuCalled(const uint8_t *after, const struct ClewRegisters *caller,
                             uintptr_t target) {
  for (unsigned size = 2; size <= CpuLongestIndirectCall; ++size) {
    const uint8_t *call = after - size;
    // What looks like a prefix may be the end of the instruction before.
    const bool mayHavePrefix = sizeof target == 8 && (call[-1] & 0xf0) == 0x40;
    if (cpuIsIndirectCall(after, size) &&
        (cpuOperandIs(call, 0, caller, target) ||
         (mayHavePrefix && cpuOperandIs(call, call[-1], caller, target))))
      return true;
  }
  return false;
}
