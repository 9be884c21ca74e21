// `ni` steps over calls, and `finish` leaves exactly one frame, even of a recursive function.
// TARGETS: all
// COMPILERS: gcc clang
// RUN: %cc -O2 -fomit-frame-pointer -static %s -o %t && %erase-unwind --strip-debug %t
// RUN: %qemu %t -- %lldb %t -o 'tbreak caller' -o 'tbreak bottom' %connect -o continue \
// RUN:   -o 'ni -c 40' -o bt -o 'p *(int *)&calls' \
// RUN:   -o continue -o finish -o finish -o bt -o finish -o finish -o bt | FileCheck %s

// CHECK:      (lldb) bt
// CHECK:      frame #0: {{.*}}`caller
// CHECK-NEXT: frame #1: {{.*}}`main
// CHECK:      (int) 200
// CHECK:      (lldb) bt
// CHECK:      frame #0: {{.*}}`descend
// CHECK-NEXT: frame #1: {{.*}}`descend
// CHECK-NEXT: frame #2: {{.*}}`main
// CHECK:      (lldb) bt
// CHECK-NEXT: stop reason = step out
// CHECK-NEXT: frame #0: {{.*}}`main

#define KEEP __attribute__((noinline))

volatile int calls, depth = 2;

KEEP void busy(void) {
  for (int i = 0; i < 100; i++)
    calls++;
}

KEEP void caller(void) {
  busy();
  busy();
  __asm__ volatile(".rept 50\nnop\n.endr");
}

KEEP void bottom(volatile char *bytes) { bytes[0] = 1; }

KEEP void descend(int n) {
  volatile char bytes[n * 8 + 1];
  if (n == 0)
    bottom(bytes);
  else
    descend(n - 1);
  bytes[0] = 0;
}

int main(void) {
  caller();
  descend(depth);
  return 0;
}
