// LLDB's emulators lose the stack pointer in a frame whose size is first put in a register.
//
// TARGETS: aarch64 riscv64
// OLDER-LLDB: aarch64 riscv64
// RUN: %cc -O2 -static %s -o %t && %erase-unwind --strip-debug %t
// RUN: %qemu %t -- %lldb %t %connect -o continue -k bt | FileCheck %s

// CHECK:      (lldb) bt
// CHECK:      frame #0: {{.*}}`large
// CHECK-NEXT: frame #1: {{.*}}`caller
// CHECK-NEXT: frame #2: {{.*}}`main

#define KEEP __attribute__((noipa))

static volatile int *volatile nowhere;

KEEP void use(volatile char *bytes) { *bytes = 0; }

KEEP int large(void) {
  volatile char room[0x4900];
  use(room);
  return *nowhere + room[1];
}

KEEP int caller(void) { return large() + 1; }

int main(void) { return caller() + 1; }
