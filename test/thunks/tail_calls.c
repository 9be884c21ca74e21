// A function that only makes a tail call has a thunk's code, but is the user's.
//
// RUN: %cc -Os -g -fno-plt -fno-ipa-icf %s -o %t && %clew thunks %t | not grep 'jump\|import\|veneer'
// RUN: llvm-strip %t -o %t.stripped && %clew thunks %t.stripped | not grep 'jump\|import\|veneer'
// RUN: %lldb %t -o 'b tail_calls.c:20' -o run -o step -o bt | FileCheck %s
// CHECK: (lldb) bt
// CHECK: frame #0: {{.*}}`first

#include <unistd.h>

#define KEEP __attribute__((noipa))

KEEP int last(void) { return getpid(); }
KEEP int fourth(void) { return last(); }
KEEP int third(void) { return fourth(); }
KEEP int second(void) { return third(); }
KEEP int first(void) { return second(); }

__attribute__((optimize("O0"))) int main(void) {
  int id = first();
  return id == 0;
}
