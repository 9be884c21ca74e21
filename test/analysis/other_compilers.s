@ What IAR, Keil and rustc write, and GCC does not.
@
@ RUN: arm-none-eabi-gcc -mcpu=cortex-m4 -nostdlib -Wl,-Ttext=0x8000000,-e,reset %s -o %t
@ RUN: for label in $(llvm-nm -n %t | awk '/ probe/ { print $1 }'); do %clew explain %t $label | sed -n 2p; done \
@ RUN:   | FileCheck %s --match-full-lines

        .syntax unified
        .thumb
        .macro function name
        .type \name, %function
\name:
        .endm

        .globl reset
function reset
        bl labelled
        bl checks_numbers
        bl calls_next
        b .

@ IAR gives each branch label the type of a function.
function labelled
        push {r4, lr}
        cbz r0, "??labelled_0"
        movs r4, #1
        .type "??labelled_0", %function
"??labelled_0":
@ CHECK: Rule: cfa=sp+8 ra=[cfa-4] r4=[cfa-8]
probe1: nop
        pop {r4, pc}

function checks_numbers
        push {r4, lr}
        bl shared_tail
        .word 0

@ Keil's floating-point library calls code that takes its caller's frame down.
function shared_tail
        ldr r4, [lr, #-1]
        mov lr, r4
@ CHECK-NEXT: Rule: cfa=sp+8 ra=[cfa-4] r4=[cfa-8]
probe2: nop
        pop {r4, pc}

@ The callee never returns, and was laid out right after its call.
function calls_next
        push {r7, lr}
        bl next
function next
        push {r7, lr}
@ CHECK-NEXT: Rule: cfa=sp+8 ra=[cfa-4]
probe3: b .
