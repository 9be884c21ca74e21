// A function that tail-calls an import ends there. The stubs that bind imports are no part of it,
// and one stub does not run on into the next.
// TARGETS: mipsel mips64el
// RUN: %cc -O2 -fPIC -shared -fno-asynchronous-unwind-tables %s -o %t
// RUN: %clew explain --trace %t 0x$(llvm-nm %t | awk '/ passesOn$/ { print $1 }') | FileCheck %s
// CHECK:      as a function:
// CHECK-NEXT: confirmed by a way out

// With no names, the function after one that does so is still its own.
// RUN: llvm-nm %t | awk '/ hidden/ { print $1 }' | sed 's/^0*/sub_/' > %t.starts
// RUN: llvm-strip %t && %clew recover %t -o %t.companion
// RUN: llvm-nm %t.companion | grep -w -f %t.starts | count 4

int first(int);
int second(int);
int third(int);
int fourth(int);

volatile int sink;

int passesOn(int number) {
  sink = number;
  return first(number + 1);
}

#define HIDDEN(name, callee)                                                                       \
  __attribute__((used)) static int name(int number) { return callee(callee(number) + sink); }

HIDDEN(hiddenFirst, first)
HIDDEN(hiddenSecond, second)
HIDDEN(hiddenThird, third)
HIDDEN(hiddenFourth, fourth)
