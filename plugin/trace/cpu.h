// All that the library knows of the CPU that it is compiled for. Each file in cpu/ defines:
//
//   CPU_NAME, CpuMachine       its name in a crash record, and ELF's number for it
//   CpuStackPointer, CpuLink   DWARF numbers; where calls push, CpuLink is the pc's
//   CpuPushedByCall            in bytes
//   CpuReturnsByPop            whether a return may leave its target just below the stack pointer
//   CpuModeBit                 the bit of a code pointer that selects the instruction set, if any
//   CpuCalleeSaved             a bit for each such general register
//   cpuFramePointers           the registers that the cache follows
//   CpuRegisterCount, CpuContextPc, cpuContextOffset()
//                              where the kernel's `ucontext` keeps each register
//   cpuCapture()               takes the pc, the stack pointer and the callee-saved registers
//   cpuStripSignature()        makes a saved return address a plain one
//   cpuTrampolines             each kind of ClewTrampoline
//   cpuFollowsCall()           whether the code before a return address is a call
//   cpuCalled()                whether that call, with these registers, goes to `target`
#pragma once

#include "safe_memory.h"
#include "table.h"
#include <string.h>

#define CLEW_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
#define CLEW_ALWAYS_INLINE static inline __attribute__((always_inline))

/// The bytes of an instruction.
#if CLEW_IS_BIG_ENDIAN
#define CLEW_WORD(word) (word) >> 24, ((word) >> 16) & 0xff, ((word) >> 8) & 0xff, (word) & 0xff
#else
#define CLEW_WORD(word) (word) & 0xff, ((word) >> 8) & 0xff, ((word) >> 16) & 0xff, (word) >> 24
#endif

/// How much code the functions of a CPU may look at, on each side of an address.
enum { ClewCodeReach = 12 };

struct ClewRegisters {
  uintptr_t values[ClewMaxRegisters];
  uintptr_t pc;
  /// A bit for each of `values`.
  uint32_t known;
};

/// Code that returns from a signal handler. It is often the kernel's, and in no module.
struct ClewTrampoline {
  uint8_t bytes[9];
  uint8_t size;
  /// A bit for each offset in `bytes` at which the pc may be.
  uint8_t stops;
  /// From the stack pointer to the `ucontext`.
  int16_t context;
};

static inline uint32_t clewWordAt(const uint8_t *code) {
  uint32_t word;
  memcpy(&word, code, sizeof word);
  return word;
}

#if (defined(__x86_64__) && !defined(__ILP32__)) || defined(__i386__)
#include "cpu/x86.h"
#elif defined(__ARMEL__)
#include "cpu/arm.h"
#elif defined(__AARCH64EL__) && !defined(__ILP32__)
#include "cpu/aarch64.h"
#elif defined(__mips__) && (_MIPS_SZPTR == 64 || !defined(__mips64))
#include "cpu/mips.h"
#elif defined(__riscv) && !defined(__riscv_32e) && !CLEW_IS_BIG_ENDIAN
#include "cpu/riscv.h"
#else
#error "Clew does not support this CPU or ABI"
#endif

/// Attributes for the functions that a signal handler enters the library by.
#ifndef CPU_ENTRY
#define CPU_ENTRY
#endif

/// Whether `pc` is in code of the kernel's that keeps the frame that it was entered with.
#ifndef CPU_IS_FRAMELESS
#define CPU_IS_FRAMELESS(pc) false
#endif

enum { CpuFramePointerCount = sizeof cpuFramePointers };
