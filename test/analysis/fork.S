// A child that is given no stack of its own still has its parent's frames.
// TARGETS: x86_64 aarch64
// RUN: %gcc -nostdlib -static -s %s -o %t
// RUN: %clew verify --json %t | python3 %S/Inputs/agree.py 6

// clang-format off
        .text
        .globl  _start
#ifdef __x86_64__
_start: call    forks
        hlt
forks:  .cfi_startproc
        xor     %esi, %esi
        mov     $56, %eax
        syscall
        test    %rax, %rax
        jnz     1f
        mov     %rdx, (%rdi)
#else
_start: bl      forks
        brk     #1
forks:  .cfi_startproc
        mov     x1, #0
        mov     x8, #220
        svc     #0
        cbnz    x0, 1f
        str     x2, [x3]
#endif
1:      ret
        .cfi_endproc
