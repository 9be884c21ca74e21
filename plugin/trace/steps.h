// From a pc to the way to its caller: through the cache, or else through the module's table.
#pragma once

#include "cpu.h"
#include "shared_slot.h"

#pragma GCC visibility push(hidden)

enum {
  /// Neither a call nor a signal could have left this return address.
  ClewStepImpossible,
  /// The step has all that it takes to find the caller's pc, stack pointer and frame pointers.
  ClewStepQuick,
  /// A quick step from the stack pointer or a frame pointer, with all that it reads in its frame.
  ClewStepOrdinary,
  /// It takes the whole rule.
  ClewStepByRule,
  /// `cfaOffset` leads from the stack pointer to a `ucontext`.
  ClewStepSignal,
  ClewStepOutermost,
  ClewStepNoRule,
  ClewStepNoTable,
  ClewStepNoModule,
};

/// What nearly every rule comes down to, small enough to cache.
struct ClewStep {
  int32_t cfaOffset;
  /// From the CFA to where each is saved. Zero if it is still in its register.
  int16_t returnOffset;
  uint8_t cfaBase;
  uint8_t kind : 7;
  /// Whether the pc is an instruction that has yet to run, and not a return address.
  uint8_t isInterrupted : 1;
  int16_t frameOffsets[2];
  /// Unless it is zero, the step holds only while clewIsStillLoaded says so.
  uint32_t ticket;
};

/// How far below the CFA a step reads.
static inline uintptr_t clewDepthOf(struct ClewStep step) {
  int lowest = step.returnOffset;
  for (unsigned i = 0; i < CpuFramePointerCount; ++i)
    lowest = step.frameOffsets[i] < lowest ? step.frameOffsets[i] : lowest;
  return (uintptr_t)-lowest;
}

enum {
  ClewCacheBits = 12,
  /// A pc may be in any entry of an aligned group, so that a few that collide all stay.
  ClewCacheWays = 4,
  ClewEntryWords = 1 + (sizeof(struct ClewStep) / sizeof(uintptr_t)),
};

union ClewCacheEntry {
  struct {
    uintptr_t pc;
    struct ClewStep step;
  };
  uintptr_t words[ClewEntryWords];
};

extern struct ClewCacheSlot {
  uintptr_t sequence;
  uintptr_t words[ClewEntryWords];
} clewCache[1 << ClewCacheBits];

static inline unsigned clewCacheIndex(uintptr_t pc) {
  return (uint32_t)pc * 0x9e3779b1U >> (32 - ClewCacheBits);
}

CLEW_ALWAYS_INLINE bool clewReadCache(unsigned index, uintptr_t pc, bool isInterrupted,
                                      union ClewCacheEntry *entry) {
  const struct ClewCacheSlot *slot = &clewCache[index];
  return clewReadSlot(&slot->sequence, slot->words, entry->words, ClewEntryWords) &&
         entry->pc == pc && entry->step.isInterrupted == isInterrupted;
}

CLEW_ALWAYS_INLINE bool clewCachedStep(uintptr_t pc, bool isInterrupted, struct ClewStep *step) {
  union ClewCacheEntry entry;
  for (unsigned way = 0; way < ClewCacheWays; ++way)
    if (__builtin_expect(clewReadCache(clewCacheIndex(pc) ^ way, pc, isInterrupted, &entry), 1)) {
      *step = entry.step;
      return true;
    }
  return false;
}

/// A rule, with the register that each of its columns is for.
struct ClewFullRule {
  struct ClewRule rule;
  uint8_t columnCount;
  uint8_t columns[ClewMaxColumns];
};

/// Does not look in the cache, but adds to it. `full->rule` is known only if a table has it.
struct ClewStep clewFindStep(uintptr_t pc, bool isInterrupted, struct ClewFullRule *full);

/// Copies ClewCodeReach bytes from each side of `address`, with zeros for what cannot be read.
void clewReadCode(uintptr_t address, uint8_t *code);

#pragma GCC visibility pop
