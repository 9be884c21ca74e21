// Lets a program tell FileCheck its true stack: each function prints where it will return to.
#pragma once

#include <stdint.h>
#include <stdio.h>

#define KEEP __attribute__((noinline))

#if defined(__arm__) || defined(__mips__)
#define MODE_BIT 1
#else
#define MODE_BIT 0
#endif

#define REPORT()                                                                                   \
  dprintf(1, "%s returns to %#lx\n", __func__,                                                     \
          (unsigned long)((uintptr_t)__builtin_return_address(0) & ~(uintptr_t)MODE_BIT))
