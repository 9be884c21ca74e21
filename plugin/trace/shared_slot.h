// A few words that any thread or signal handler may read or write at any time. Nobody ever waits:
// a reader that meets a writer finds nothing, and the second of two writers gives up.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// `sequence` is odd while a write is under way, and zero before the first.
static inline bool clewReadSlot(const uintptr_t *sequence, const uintptr_t *words, uintptr_t *copy,
                                size_t count) {
  const uintptr_t before = __atomic_load_n(sequence, __ATOMIC_ACQUIRE);
#pragma GCC unroll 5
  for (size_t i = 0; i < count; ++i)
    copy[i] = __atomic_load_n(&words[i], __ATOMIC_RELAXED);
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
  return __atomic_load_n(sequence, __ATOMIC_RELAXED) == (before & ~(uintptr_t)1);
}

static inline void clewWriteSlot(uintptr_t *sequence, uintptr_t *words, const uintptr_t *values,
                                 size_t count) {
  const uintptr_t before = __atomic_load_n(sequence, __ATOMIC_RELAXED);
  if (before % 2 != 0 || !__sync_bool_compare_and_swap(sequence, before, before + 1))
    return;
  __atomic_thread_fence(__ATOMIC_RELEASE);
  for (size_t i = 0; i < count; ++i)
    __atomic_store_n(&words[i], values[i], __ATOMIC_RELAXED);
  __atomic_store_n(sequence, before + 2, __ATOMIC_RELEASE);
}
