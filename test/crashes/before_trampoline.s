# A function's last instruction is the byte before a signal trampoline. Unwinders look that byte up
# for a handler's caller too, so each gets its own rule in turn.
#
# RUN: %cc %s -o %t
# RUN: %lldb %t -o 'b brief' -o run -o stepi -o bt 2>&1 | FileCheck %s
# RUN: %gdb %t -ex 'b *&brief' -ex run -ex stepi -ex bt 2>&1 | FileCheck %s
# CHECK:      {{#1.*outer}}
# CHECK-NEXT: {{#2.*main}}

        .text
        .globl  main
        .type   main, @function
main:   push    %rax
        call    outer
        pop     %rax
        ret
        .size   main, . - main

        .type   outer, @function
outer:  push    %rax
        call    brief
        pop     %rax
        ret
        .size   outer, . - outer

        .type   brief, @function
brief:  nop
        ret
        .size   brief, . - brief
        .type   restorer, @function
restorer:
        mov     $15, %rax
        syscall
        .size   restorer, . - restorer
        .section .note.GNU-stack, "", @progbits
