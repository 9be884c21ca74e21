// Reads the process's own memory where it may not be there, without faulting or changing errno.
#pragma once

#include "config.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/// No CPU has smaller pages.
enum { ClewPageSize = 4096 };

/// Stacks and code are read behind the back of whatever owns them.
#define CLEW_UNCHECKED __attribute__((no_sanitize_address, no_sanitize_thread))

/// The kernel does the reading, so it is safe while another thread unmaps `from`.
bool clewCopy(void *to, const void *from, size_t size);

/// Whether the word can be read and is `value`. As safe as clewCopy, and quicker.
bool clewWordIs(uintptr_t address, uint32_t value);

/// Whether the bytes can be read, and have this clewHash.
bool clewHashIs(uintptr_t address, size_t size, uint64_t hash);

/// Stack memory that can be read directly. It lasts for one backtrace.
struct ClewStack {
  uintptr_t start;
  uintptr_t size;
};

/// Notes where the main thread's stack is.
void clewInitStacks(void);

/// As much of this thread's own stack as is known to be there.
struct ClewStack clewOwnStack(void);

/// Reads an aligned word that is outside `stack`, and moves `stack` there if it can.
bool clewReadBeyond(struct ClewStack *stack, uintptr_t address, uintptr_t *value);

#pragma GCC visibility pop
