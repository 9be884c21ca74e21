// In a stripped program `main` is found, and every other function is named after its address.
// TARGETS: all
// RUN: for flags in -static "-fPIE -pie" "-fno-pie -no-pie"; do \
// RUN:   %cc -O2 $flags %s -o %t && %erase-unwind --strip %t -o %t.stripped && \
// RUN:   $(%gcc -print-prog-name=objdump) -d %t > %t.listing && \
// RUN:   for name in main called pointed_to; do \
// RUN:     %clew explain %t.stripped $(sed -n "s/ <$name>:$//p" %t.listing) || exit 1; \
// RUN:   done | FileCheck %s || exit 1; \
// RUN: done

// CHECK: 0x{{[0-9a-f]+}} in main{{$}}
// CHECK: 0x[[CALLED:[0-9a-f]+]] in sub_[[CALLED]]{{$}}
// CHECK: 0x[[POINTED:[0-9a-f]+]] in sub_[[POINTED]]{{$}}

__attribute__((noinline)) static int called(int n) { return n * 3; }
static int pointed_to(int n) { return called(n) + 1; }
int (*volatile pointer)(int) = pointed_to;
int main(int argc, char **argv) { return called(argc) + pointer(argc); }
