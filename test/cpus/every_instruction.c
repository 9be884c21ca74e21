// In a stripped program, `bt` is right at every instruction that runs, prologues and epilogues too.
// TARGETS: all
// COMPILERS: gcc clang
// Without -funwind-tables clang never saves `leave`'s link register. The tables are erased anyway.
// RUN: %cc -O2 -fomit-frame-pointer -funwind-tables -c %s -o %t.o && %cc -static %t.o -o %t
// RUN: python3 %S/Inputs/every_instruction.py %target %t %t.o

// The check can fail: LLDB alone does not pass it.
// RUN: %if x86_64 %{ not python3 %S/Inputs/every_instruction.py %target %t %t.o --stock %}

#include <stdarg.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

volatile int input = 3, sink;

KEEP int leaf(int n) { return n * input; }

KEEP void fill(volatile char *bytes) { bytes[0] = (char)leaf(2); }

KEEP int shrinkWrapped(int n) {
  if (n == 0)
    return 1;
  return leaf(n) + leaf(n + 1) * n;
}

KEEP int variableFrame(int n) {
  volatile char bytes[n * 8];
  fill(bytes);
  return bytes[0] + n;
}

KEEP int largeFrame(void) {
  volatile char bytes[70000];
  fill(bytes);
  return bytes[0];
}

KEEP int realigned(void) {
  _Alignas(64) volatile char bytes[64];
  fill(bytes);
  return bytes[0];
}

KEEP int variadic(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  int first = va_arg(arguments, int);
  va_end(arguments);
  return leaf(first) + count;
}

KEEP double floating(double x) { return x * leaf(1) + x / leaf(2); }

struct Triple {
  int values[3];
};
KEEP struct Triple byValue(int n) { return (struct Triple){{n, leaf(n), n}}; }

KEEP int dispatch(int n) {
  switch (n) {
  case 0:
    return shrinkWrapped(0) + shrinkWrapped(input);
  case 1:
    return variableFrame(input); // A tail call.
  case 2:
    return largeFrame() + 1;
  case 3:
    return realigned() * 3;
  case 4:
    return variadic(5, input, 2, 3, 4, 5) - 1;
  case 5:
    return (int)floating(input);
  case 6:
    return byValue(input).values[1];
  default:
    return 0;
  }
}

KEEP __attribute__((noreturn)) void leave(int n) { exit(leaf(n) == 0); }

int main(void) {
  for (int n = 0; n < input + 5; n++)
    sink = dispatch(n);
  leave(input);
}
