// The libraries of a remote program are found in the sysroot, and get companions there.
//
// TARGETS: thumb mipsel
// RUN: %cc -O2 %s -o %t && %erase-unwind --strip-debug %t
// RUN: %qemu %t -- %lldb -O 'platform select remote-linux --sysroot %sysroot' %t -o 'b compare' \
// RUN:   %connect -o continue -o bt -o 'clew status' 2>&1 | FileCheck %s
//
// CHECK-NOT:  warning: clew
// CHECK:      (lldb) bt
// CHECK:      frame #0: {{.*}}`compare
// CHECK-NEXT: frame #1: {{.*}}libc.so.6`sub_
// CHECK:      libc.so.6`qsort_r
// CHECK:      `main
// CHECK:      libc.so.6 compiler {{.*}}, recovered

#include <stdlib.h>

static int compare(const void *left, const void *right) {
  return *(const int *)left - *(const int *)right;
}

int main(void) {
  int numbers[] = {3, 1, 2, 5, 4};
  qsort(numbers, 5, sizeof *numbers, compare);
  return numbers[0] - 1;
}
