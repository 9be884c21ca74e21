#include <arm_sve.h>

#define KEEP __attribute__((noipa))

int *volatile nowhere;
char stack[4096] __attribute__((aligned(16)));

KEEP int crash(int n) { return *nowhere = n; }
KEEP int spare(int n) { return crash(n) + 1; }

#ifndef on_other_stack
int on_other_stack(int n);
__asm__(".globl on_other_stack; .type on_other_stack, %function; on_other_stack:"
        "str x30, [sp, #-16]!; mov x9, sp; adrp x3, stack + 4096; add sp, x3, :lo12:stack + 4096;"
        "bl spare; mov sp, x9; ldr x30, [sp], #16; ret; .size on_other_stack, . - on_other_stack");
#endif

KEEP void fill(svint32_t *vector) { *vector = svdup_s32(1); }

KEEP int scalable(int n) {
  svint32_t vector;
  fill(&vector);
  return on_other_stack(n) + svaddv_s32(svptrue_b32(), vector);
}

KEEP int middle(int n) { return scalable(n) + 2; }
int main(int argc, char **argv) { return middle(argc) + 1; }
