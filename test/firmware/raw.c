// A raw image of any CPU gets the rules that its ELF file gets, and a backtrace from registers.
//
// TARGETS: x86 thumb arm aarch64 mips mips64el
// RUN: %cc -O1 -fno-pic %if anymips %{ -mno-abicalls %} -c %s -o %t.o
// RUN: %cc -nostdlib -static -Wl,-Ttext=0x500000,-e,start %t.o -o %t && %erase-unwind --strip-debug %t
// RUN: llvm-objcopy -O binary -j .text %t image.bin
// RUN: middle=$(llvm-nm %t | awk '/ middle$/ {print $1}') && at=$(printf %%x $((0x$middle + 16)))
// RUN: %clew explain %t $at | grep '^Rule: .*ra=\[' > expected
// RUN: %clew explain image.bin --base 500000 --cpu %target $at | grep ^Rule: | diff expected -
// RUN: %clew bt image.bin --base 500000 --cpu %target %if thumb %{ --register cpsr=20 %} --register pc=$at --register sp=8000 | FileCheck %s
// CHECK:      #0 {{.*}} image.bin+0x5{{.*}} sub_5
// CHECK-NEXT: End: the memory at 0x80{{..}} is needed
volatile int sink;

__attribute__((noinline)) int leaf(int x) { return sink = x; }

__attribute__((noinline)) int middle(int x) { return leaf(leaf(leaf(leaf(x) + 1) + 2) + 3) + x; }

int start(void) { return middle(1) + 1; }
