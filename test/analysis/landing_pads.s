# Landing pads and the cold code that they lead to. Nothing refers to them, and they have no way out that proves a frame.
# The directives state the true rule at each instruction; the analysis must find it in the stripped code.
# RUN: %gcc -nostdlib -static -s %s -o %t
# RUN: %clew verify --json %t | python3 %S/Inputs/agree.py 200

        .intel_syntax noprefix
        .macro function name
        .p2align 4
\name:  .cfi_startproc
        .endm
        .macro inside bytes
        .cfi_def_cfa_offset 16 + \bytes
        .cfi_offset rbx, -16
        .endm
        .macro enter bytes
        push rbx
        inside 0
        sub rsp, \bytes
        inside \bytes
        mov rbx, rdi
        call rsi
        .endm
        .macro exit bytes, how:vararg
        add rsp, \bytes
        inside 0
        pop rbx
        .cfi_def_cfa_offset 8
        .cfi_restore rbx
        \how
        .endm
        .macro cold name, bytes
\name:  .cfi_startproc
        inside \bytes
        .endm

        .text
# Each piece could be a function without a frame, until the pads lead to it, one after another.
        cold cleanups, 16
        .irp n, 1, 2, 3, 4
cleanup\n:
        mov rdi, rbx
        call destroy
        ud2
        .endr
        .cfi_endproc

# The pad is itself cold, and its function's body has a second frame.
        cold throws, 32
        call throw
        mov rbx, rax
        call throw
        .cfi_endproc

# Its function's start, which only a tail call leads to, is far from its caller's.
        cold callee_cleanup, 48
        mov rbx, rdx
        call throw
        .cfi_endproc

        .globl _start
        function _start
        .cfi_undefined rip
        call has_pads
        call has_cold_pad
        call dispatcher
        call throw
        .cfi_endproc

        function throw
        ud2
        .cfi_endproc

        function destroy
        test rdi, rdi
        jz 1f
        dec qword ptr [rdi]
1:      ret
        .cfi_endproc

        function far_callee
        enter 48
        exit 48, ret
        inside 48
        .rept 3
        mov rbx, rax
        call throw
        .endr
        jmp callee_cleanup
        .cfi_endproc

        function has_pads
        enter 16
        exit 16, ret
        inside 16
        .irp n, 4, 3, 2, 1
        mov rbx, rax
        jmp cleanup\n
        .endr
        .cfi_endproc

        function has_cold_pad
        enter 32
        test eax, eax
        js throws
        exit 32, jmp near_callee
        .cfi_endproc

        function near_callee
        enter 64
        exit 64, ret
        .cfi_endproc

        function has_far_callee
        enter 16
        exit 16, jmp far_callee
        .cfi_endproc

# It takes in a dozen functions, each with a frame and a pad.
        function dispatcher
        .irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
        cmp edi, \n
        jne 1f
        jmp handler\n
1:
        .endr
        ret
        .cfi_endproc

        .irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
        function handler\n
        enter 16*\n
        exit 16*\n, ret
        inside 16*\n
        mov rbx, rax
        call throw
        .cfi_endproc
        .endr

        .data
        .quad has_far_callee
