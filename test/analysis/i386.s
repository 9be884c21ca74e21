# The directives state the true rule at each instruction; the analysis must find it in the stripped code.
# TARGETS: i386
# RUN: %gcc -nostdlib -static -s %s -o %t
# RUN: %clew verify --json %t | python3 %S/Inputs/agree.py 47

        .intel_syntax noprefix
        .macro grow bytes
        sub esp, \bytes
        .cfi_adjust_cfa_offset \bytes
        .endm
        .macro function name
        .p2align 4
\name:  .cfi_startproc
        .endm

        .text
        .globl _start
        function _start
        .cfi_undefined eip
        call calls_poppers
        call position_independent
        call realigns
        hlt
        .cfi_endproc

        function pops_eight
        test eax, eax
        je 1f
        inc eax
1:      ret 8
        .cfi_endproc

# What the indirect callee pops follows only from the return.
        function calls_poppers
        grow 12
        call pops_eight
        .cfi_adjust_cfa_offset -8
        grow 8
        call eax
        .cfi_adjust_cfa_offset -4
        grow -8
        ret
        .cfi_endproc

        function get_pc
        mov ebx, [esp]
        .cfi_undefined ebx
        ret
        .cfi_endproc

        function position_independent
        push ebx
        .cfi_adjust_cfa_offset 4
        .cfi_offset ebx, -8
        call 1f
1:      .cfi_adjust_cfa_offset 4
        pop ecx
        .cfi_adjust_cfa_offset -4
        call get_pc
base:   and eax, 1
        add ebx, [ebx + eax * 4 + table - base]
        jmp ebx
2:      grow 8
        call edx
        grow -8
3:      pop ebx
        .cfi_adjust_cfa_offset -4
        .cfi_restore ebx
        ret
table:  .long 2b - base, 3b - base
        .cfi_endproc

# As GCC opens `main`.
        function realigns
        lea ecx, [esp + 4]
        .cfi_def_cfa ecx, 0
        and esp, -16
        push dword ptr [ecx - 4]
        push ebp
        mov ebp, esp
        .cfi_escape 0x10, 5, 2, 0x75, 0  # ebp is at [ebp]
        push ecx
        .cfi_escape 0x0f, 3, 0x75, 0x7c, 0x06  # cfa = [ebp-4]
        sub esp, 4
        call eax
        mov ecx, [ebp - 4]
        .cfi_def_cfa ecx, 0
        leave
        .cfi_restore ebp
        lea esp, [ecx - 4]
        .cfi_def_cfa esp, 4
        ret
        .cfi_endproc

        function saves_all
        pusha
        .cfi_adjust_cfa_offset 32
        .cfi_offset ebx, -20
        .cfi_offset ebp, -28
        .cfi_offset esi, -32
        .cfi_offset edi, -36
        pushf
        .cfi_adjust_cfa_offset 4
        cpuid
        rep movsb
        popf
        .cfi_adjust_cfa_offset -4
        popa
        .cfi_adjust_cfa_offset -32
        ret
        .cfi_endproc
