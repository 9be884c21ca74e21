// A chain of calls through frames of many shapes, which knows its own true stack: each function
// notes its return address, and has a section to itself. No unwinder has a part in that.
#pragma once

#include <alloca.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { Links = 8, Capacity = 64 };

#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif
#define LINK(n) OPAQUE __attribute__((section("link" #n)))
#define NOTE(n) (returns[n] = plain(__builtin_return_address(0)))

#if defined(__thumb__) && !defined(__clang__)
#define OTHER_MODE __attribute__((target("arm")))
#elif defined(__arm__) && !defined(__clang__)
#define OTHER_MODE __attribute__((target("thumb")))
#else
#define OTHER_MODE
#endif

#if defined(__arm__) || defined(__mips__)
#define plain(pointer) ((uintptr_t)(pointer) & ~(uintptr_t)1)
#else
#define plain(pointer) ((uintptr_t)(pointer))
#endif

static volatile uintptr_t returns[Links];
static volatile int sink, three = 3;
static void (*volatile action)(void);

LINK(7) int callsBack(int n) {
  NOTE(7);
  if (action)
    action();
  return n + sink;
}

LINK(6) int savesAll(int n) {
  NOTE(6);
  int a = sink, b = sink, c = sink, d = sink, e = sink, f = sink, g = sink, h = sink, i = sink;
  int j = sink, k = sink;
  n = callsBack(n);
  sink = a, sink = b, sink = c, sink = d, sink = e, sink = f, sink = g, sink = h, sink = i;
  sink = j, sink = k;
  return n;
}

LINK(5) OTHER_MODE int switchesMode(int n) {
  NOTE(5);
  return savesAll(n) / three;
}

LINK(4) int isLarge(int n) {
  NOTE(4);
  volatile char buffer[70000];
  buffer[n] = 1;
  return switchesMode(n) + buffer[n];
}

LINK(3) int isVariadic(int n, ...) {
  NOTE(3);
  va_list arguments;
  va_start(arguments, n);
  n += va_arg(arguments, int);
  va_end(arguments);
  return isLarge(n) + 1;
}

LINK(2) int realigns(int n) {
  NOTE(2);
  volatile int aligned[4] __attribute__((aligned(64)));
  aligned[n & 3] = n;
  return isVariadic(n, 1, 2, 3, 4, 5, 6, 7, 8, 9) + aligned[n & 3];
}

LINK(1) int allocates(int n) {
  NOTE(1);
  volatile char *buffer = alloca(n + 40);
  buffer[0] = 1;
  return realigns(n) + buffer[0];
}

LINK(0) int chain(int n) {
  NOTE(0);
  return allocates(n) + 1;
}

#define EACH_LINK(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
// The linker's own end of a section would come after any veneers.
#define DECLARE(n)                                                                                 \
  __asm__(".pushsection link" #n ", \"ax\"; .subsection 1; .globl endOfLink" #n "\n"               \
          "endOfLink" #n ": .long 0; .popsection");                                                \
  extern const char __start_link##n[], endOfLink##n[];
EACH_LINK(DECLARE)

/// Which function of the chain has the address, or -1.
static int linkAt(const void *address) {
#define TEST(n)                                                                                    \
  if ((const char *)address >= __start_link##n && (const char *)address < endOfLink##n)            \
    return n;
  EACH_LINK(TEST)
  return -1;
}

/// Whether `frames` starts in the chain, and has exactly the true callers up to the chain's own.
static int isExact(void *const *frames, int count) {
  int link = count > 0 ? linkAt(frames[0]) : -1;
  if (link < 0 || count < link + 2)
    return 0;
  for (int i = 1; link >= 0; ++i, --link)
    if ((uintptr_t)frames[i] != returns[link])
      return 0;
  return 1;
}

#define EXPECT(condition)                                                                          \
  ((condition) ? (void)0 : (printf("line %d: not so: %s\n", __LINE__, #condition), exit(1)))
