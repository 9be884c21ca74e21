// MIPS16e and microMIPS between MIPS32 frames, stripped, in LLDB. There is no C library, because
// QEMU's only CPUs with microMIPS have no floating-point unit. s0 is left alone, because saving
// it takes `swm`, of which QEMU 7.2 stores only half of each word.
// TARGETS: mipsel mips
// DEFINE: %{cc} = %cc -Os -nostdlib -static -mno-abicalls -fno-pic -msoft-float -minterlink-compressed
// DEFINE: %{crash} = -o 'process handle -p false SIGSEGV' %connect -o continue -k bt \
// DEFINE:   -k 'frame select 3' -k 'register read s1' -k kill
// DEFINE: %{name} = python3 %S/Inputs/name_frames.py %triple

// RUN: %{cc} -DCOMPRESSED=mips16 %s -o named && %erase-unwind --strip named -o %t
// RUN: %qemu %t -- %lldb %t %{crash} | %{name} named | FileCheck %s
// RUN: %{cc} -DCOMPRESSED=micromips %s -o named && %erase-unwind --strip named -o %t
// RUN: %qemu -cpu M14Kc %t -- %lldb %t %{crash} | %{name} named | FileCheck %s

// CHECK:      (lldb) bt
// CHECK:      frame #0: crash
// CHECK-NEXT: frame #1: variable
// CHECK-NEXT: frame #2: standard
// CHECK-NEXT: frame #3: dispatch
// CHECK-NEXT: frame #4: __start
// CHECK-NEXT: (lldb) frame select
// CHECK:      = 0x00001111

#define KEEP __attribute__((noipa))
#define SMALL __attribute__((noipa, COMPRESSED))

int *volatile nowhere;

SMALL int crash(volatile char *bytes) {
  volatile char more[400];
  more[0] = bytes[0];
  __asm__ volatile("li $17, 1" : : : "$17");
  return *nowhere + more[1];
}

SMALL int variable(int n) {
  volatile char bytes[n * 8], large[40000];
  return crash(bytes) + bytes[1] + large[1];
}

KEEP int standard(int n) { return variable(n) + 1; }

SMALL int dispatch(int n) {
  register int held __asm__("$17") = 0x1111;
  __asm__ volatile("" : "+r"(held));
  n = standard(n);
  __asm__ volatile("" : "+r"(held));
  return n + 1;
}

void __start(void) { *nowhere = dispatch(3); }
