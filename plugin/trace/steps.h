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
  /// `offset` leads from the stack pointer to a `ucontext`.
  ClewStepSignal,
  ClewStepOutermost,
  ClewStepNoRule,
  ClewStepNoTable,
  ClewStepNoModule,
};

/// What nearly every rule comes down to, small enough to cache.
struct ClewStep {
  /// From the base to the saved return address, or else to the CFA.
  int32_t offset;
  /// From the CFA to where each is saved. Zero if it is still in its register.
  int16_t returnOffset;
  uint8_t cfaBase;
  uint8_t kind : 7;
  /// Whether the pc is an instruction that has yet to run, and not a return address.
  uint8_t isInterrupted : 1;
  int16_t frameOffsets[2];
  /// Unless it is zero, the step holds only while clewIsCurrent says so.
  uint32_t ticket;
};

static inline uintptr_t clewCfaOffsetOf(struct ClewStep step) {
  return (uintptr_t)step.offset - (uintptr_t)step.returnOffset;
}

/// How far below the CFA a step reads.
static inline uintptr_t clewDepthOf(struct ClewStep step) {
  int lowest = step.returnOffset;
  for (unsigned i = 0; i < CpuFramePointerCount; ++i)
    lowest = step.frameOffsets[i] < lowest ? step.frameOffsets[i] : lowest;
  return (uintptr_t)-lowest;
}

enum {
  ClewCacheBits = sizeof(uintptr_t) == 8 ? 12 : 11,
  ClewSlotBits = 5,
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
  _Alignas(1 << ClewSlotBits) uintptr_t sequence;
  uintptr_t words[ClewEntryWords];
} clewCache[1 << ClewCacheBits];

/// Each frame waits for this, so it is as short as can be, and computes an offset in bytes.
static inline struct ClewCacheSlot *clewCacheSlot(uintptr_t pc, unsigned way) {
  const uintptr_t offset = (pc << ClewSlotBits ^ pc >> (ClewCacheBits - ClewSlotBits)) &
                           (sizeof clewCache - sizeof *clewCache);
  return (struct ClewCacheSlot *)((char *)clewCache + (offset ^ way << ClewSlotBits));
}

CLEW_ALWAYS_INLINE bool clewReadCache(const struct ClewCacheSlot *slot, uintptr_t pc,
                                      bool isInterrupted, union ClewCacheEntry *entry) {
  return clewReadSlot(&slot->sequence, slot->words, entry->words, ClewEntryWords) &&
         entry->pc == pc && entry->step.isInterrupted == isInterrupted;
}

CLEW_ALWAYS_INLINE bool clewCachedStep(uintptr_t pc, bool isInterrupted, struct ClewStep *step) {
  union ClewCacheEntry entry;
  if (__builtin_expect(!clewReadCache(clewCacheSlot(pc, 0), pc, isInterrupted, &entry), 0))
    for (unsigned way = 1; !clewReadCache(clewCacheSlot(pc, way), pc, isInterrupted, &entry);)
      if (++way == ClewCacheWays)
        return false;
  *step = entry.step;
  return true;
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
