# int awkward(int (*callback)(int), int argument)
#
# Has no CFI, and a frame that LLDB's own reading of x86 code gets wrong, with symbols or without.
        .text
        .globl  awkward
        .type   awkward, @function
awkward:
        push    %rbx
        push    %rbp
        mov     $40, %eax
        sub     %rax, %rsp
        movq    $0, (%rsp)
        xor     %ebx, %ebx
        xor     %ebp, %ebp
        mov     %rdi, %rax
        mov     %esi, %edi
        call    *%rax
        add     $40, %rsp
        pop     %rbp
        pop     %rbx
        ret
        .size   awkward, . - awkward
        .section .note.GNU-stack, "", @progbits
