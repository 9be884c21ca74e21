# Callees that are not known, and pop the pointer to the structure that they return.
# The directives state the true rule at each instruction; the analysis must find it in the stripped code.
# TARGETS: i386
# RUN: %gcc -nostdlib -static -s %s -o %t
# RUN: %clew verify --json %t | python3 %S/Inputs/agree.py 28

        .intel_syntax noprefix
        .macro grow bytes
        sub esp, \bytes
        .cfi_adjust_cfa_offset \bytes
        .endm
        .macro get_structure
        grow 16
        call eax
        .cfi_adjust_cfa_offset -4
        grow -12
        .endm
        .macro function name
        .p2align 4
\name:  .cfi_startproc
        push ebp
        .cfi_adjust_cfa_offset 4
        .cfi_offset ebp, -8
        grow 8
        .endm
        .macro end
        grow -8
        pop ebp
        .cfi_adjust_cfa_offset -4
        .cfi_restore ebp
        ret
        .cfi_endproc
        .endm

        .text
        .globl _start
_start: call points_at_local
        call joins_in_the_middle
        call unaligned
        hlt

# ebp looks like a frame pointer, which would let the two paths differ in depth.
        function points_at_local
        lea ebp, [esp + 4]
        test eax, eax
        je 1f
        get_structure
1:      call edx
        end

# The path with the call comes back into code that was first walked without it.
        function joins_in_the_middle
        test eax, eax
        jne 3f
1:      xor ecx, ecx
2:      inc ecx
        jmp 4f
3:      get_structure
        test eax, eax
        jne 2b
        jmp 1b
4:      end

# Kernels and firmware do not align their calls. That the second is a word deeper than the first is chance.
        function unaligned
        call eax
        .irp bytes, 4, 8, 4
        grow \bytes
        call eax
        .endr
        grow -16
        end
