// A crash in a stripped program shows every frame, whether it is linked statically, or as a PIE
// with a stripped library and a sysroot. One stretch of the stack is the C library's own code.
// TARGETS: all
// COMPILERS: gcc clang
// DEFINE: %{cc} = %cc -O2 -fomit-frame-pointer -fno-builtin
// DEFINE: %{crash} = -o 'process handle -p false SIGSEGV' %connect -o continue -k bt -k kill

// RUN: %{cc} -static %s %S/Inputs/library.c -o static && %erase-unwind --strip static
// RUN: %qemu ./static -- %lldb static %{crash} | FileCheck %s

// RUN: %{cc} -shared -fPIC %S/Inputs/library.c -o libouter.so && %erase-unwind --strip libouter.so
// RUN: %{cc} -pie -fPIE %s -L. -louter -Wl,-rpath,$PWD -o dynamic && %erase-unwind --strip dynamic
// RUN: %qemu ./dynamic -- %lldb -O 'platform select remote-linux --sysroot %sysroot' \
// RUN:   -O "settings set target.exec-search-paths $PWD" dynamic %{crash} | FileCheck %s

// CHECK:      search returns to 0x[[#%x,MAIN:]]
// CHECK:      compare returns to 0x[[#%x,LIBC:]]
// CHECK:      outer returns to 0x[[#%x,COMPARE:]]
// CHECK:      inner returns to 0x[[#%x,OUTER:]]
// CHECK:      crash returns to 0x[[#%x,INNER:]]
// CHECK:      (lldb) bt
// CHECK:      frame #0: {{.*}}`sub_
// CHECK-NEXT: frame #1: 0x{{0*}}[[#INNER]]
// CHECK-NEXT: frame #2: 0x{{0*}}[[#OUTER]]
// CHECK-NEXT: frame #3: 0x{{0*}}[[#COMPARE]]
// CHECK-NEXT: frame #4: 0x{{0*}}[[#LIBC]]
// CHECK-NEXT: frame #5: {{.*}}`{{sub_|search}}
// CHECK-NEXT: frame #6: 0x{{0*}}[[#MAIN]] {{.*}}`main

#include "Inputs/report.h"
#include <search.h>

int outer(int (*callback)(int), int size);
int *volatile nowhere;

KEEP static int crash(int n) {
  REPORT();
  return *nowhere + n;
}

KEEP static int compare(const void *key, const void *element) {
  REPORT();
  return outer(crash, *(const int *)key) - *(const int *)element;
}

KEEP int search(int key) {
  size_t count = 1;
  REPORT();
  return lfind(&key, &key, &count, sizeof key, compare) != NULL;
}

int main(int argc, char **argv) { return search(argc + 20) + 1; }
