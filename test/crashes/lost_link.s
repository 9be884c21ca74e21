@ A function that never returns need not save its link register. Its caller is then lost for good.
@ TARGETS: thumb
@ RUN: %cc -static %s -o lost && %erase-unwind --strip-debug lost
@ RUN: %qemu ./lost -- %lldb lost %connect -o continue -k bt -k up -k 'clew explain' -k kill \
@ RUN:   | FileCheck %s

@ CHECK:      (lldb) bt
@ CHECK:      frame #1: {{.*}}`die
@ CHECK-NEXT: (lldb) up
@ CHECK:      the return address was overwritten without being saved

        .syntax unified
        .thumb
        .globl  main
        .type   main, %function
main:   push    {r4, lr}
        bl      die
        .type   die, %function
die:    movs    r0, #0
        bl      touch
        b       die
        .type   touch, %function
touch:  ldr     r0, [r0]
        bx      lr
        .section .note.GNU-stack, "", %progbits
