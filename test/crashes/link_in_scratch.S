// A caller that keeps its return address in a scratch register, as clang's outliner does.
// TARGETS: arm thumb aarch64
// RUN: %cc -static %s -o program
// RUN: %erase-unwind --strip-debug program
// RUN: %check-every-step

// clang-format off
#define FUNCTION(name) .globl name; .type name, %function; name:

#if defined(__aarch64__)
FUNCTION(main)
        stp     x29, x30, [sp, #-16]!
1:      bl      outer
        b       1b
FUNCTION(outer)
        str     x30, [sp, #-16]!
        bl      middle
        ldr     x30, [sp], #16
        ret
FUNCTION(middle)
        mov     x9, x30
        bl      stub
        mov     x30, x9
        ret
FUNCTION(stub)
        adr     x16, leaf
        br      x16
FUNCTION(leaf)
        mov     x0, #2
1:      subs    x0, x0, #1
        b.ne    1b
        ret
#else
        .syntax unified
#ifdef __thumb__
        .thumb
#endif
FUNCTION(main)
        push    {r4, lr}
1:      bl      outer
        b       1b
FUNCTION(outer)
        push    {r4, lr}
        bl      middle
        pop     {r4, pc}
FUNCTION(middle)
        mov     r3, lr
        bl      leaf
        bx      r3
FUNCTION(leaf)
        movs    r0, #2
1:      subs    r0, r0, #1
        bne     1b
        bx      lr
#endif
        .section .note.GNU-stack, "", %progbits
