// Other tests mean nothing unless their programs really have no unwind tables.
// TARGETS: all
// COMPILERS: gcc clang
// RUN: %cc -O2 -g -static -funwind-tables %s -o %t
// RUN: llvm-readelf --sections %t | FileCheck %s --check-prefix=INTACT
// RUN: %erase-unwind --strip %t -o %t.stripped
// RUN: llvm-readelf --sections --segments %t.stripped | FileCheck %s \
// RUN:   --implicit-check-not={.eh_frame,.debug_,.ARM.ex,.symtab,GNU_EH_FRAME,EXIDX}
// RUN: %qemu %t.stripped -- sh -c 'test -S {socket}'

// INTACT: {{.eh_frame|.ARM.exidx}}
// CHECK: .text

int main(void) { return 0; }
