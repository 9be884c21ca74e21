# A conditional branch that ends its function has two edges. What a later round of the loop learns must pass along the taken one.
# RUN: %gcc -nostdlib -static -Wl,-Ttext=0x10000 %s -o %t
# RUN: %clew explain %t 0x1000c | FileCheck %s
# CHECK:      in pushes_in_loop + 6
# CHECK-NEXT: Rule: cfa=rbx+16 ra=[cfa-8] rbx=[cfa-16]

        .intel_syntax noprefix
        .text
        .globl _start
        .type _start, @function
_start: call pushes_in_loop
        hlt

        .type pushes_in_loop, @function
pushes_in_loop:
        push rbx
        mov rbx, rsp
        jmp 2f
0:      dec esi
        jz 1f
        push rax
        jmp 2f
1:      mov rsp, rbx
        pop rbx
        ret
2:      cmp byte ptr [rdi], 0
        jne 0b

        .type fails, @function
fails:  ud2
