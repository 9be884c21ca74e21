# A caller that opens like a function with a frame pointer, and then uses rbp for something else.
#
# RUN: %cc %s -o %t && %lldb %t -o run -k bt -k 'frame select 2' -k 'register read rbx' | FileCheck %s
# RUN: %cc -g %s -o %t && %lldb %t -o run -k bt -k 'frame select 2' -k 'register read rbx' | FileCheck %s

# CHECK:      (lldb) bt
# CHECK:      frame #1: {{.*}}`reuses_rbp
# CHECK-NEXT: frame #2: {{.*}}`main
# CHECK:      rbx = 0x{{0*}}77

        .text
        .globl  main
        .type   main, @function
main:
        push    %rbx
        mov     $0x77, %ebx
        call    reuses_rbp
        pop     %rbx
        ret
        .size   main, . - main

        .type   reuses_rbp, @function
reuses_rbp:
        push    %rbp
        mov     %rsp, %rbp
        push    %rbx
        push    %rax
        xor     %ebx, %ebx
        sub     $64, %rbp
        call    crash
        pop     %rax
        pop     %rbx
        pop     %rbp
        ret
        .size   reuses_rbp, . - reuses_rbp

        .type   crash, @function
crash:
        mov     (%rbx), %eax
        ret
        .size   crash, . - crash
        .section .note.GNU-stack, "", @progbits
