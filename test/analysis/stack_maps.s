# Code as OCaml writes it: it saves no register, and a table in its data lists the return addresses.
# The directives state the true rule at each instruction; the analysis must find it in the stripped code.
# TARGETS: i386
# RUN: %gcc -nostdlib -static -s %s -o %t
# RUN: %clew verify --json %t | python3 %S/Inputs/agree.py 40

        .intel_syntax noprefix
        .macro grow bytes
        sub esp, \bytes
        .cfi_adjust_cfa_offset \bytes
        .endm
        .macro mapped_call target
        call \target
.Lreturn\@:
        .pushsection .data, 1
        .long .Lreturn\@
        .short 16, 0
        .popsection
        .endm
        .macro closure name
        .pushsection .data
        .long \name, 3
        .popsection
        .p2align 4
\name:  .cfi_startproc
        .irp changed, ebx, esi, edi, ebp
        .cfi_undefined \changed
        .endr
        .endm

        .text
        .globl _start
_start: call eax
        hlt

# It leaves by a tail call, with registers changed that C would have had to save.
        .macro passes_on name
        closure \name
        grow 12
        mov ebx, [eax]
        mapped_call ebx
        mov esi, eax
        mapped_call esi
        grow -12
        jmp returns
        .cfi_endproc
        .endm
        passes_on first
        passes_on second

# What follows its last call would pass for a function without a frame.
        .macro raises name
        closure \name
        grow 28
        mov edi, [eax]
        mapped_call edi
        mov ebx, eax
        mapped_call ebx
        mov eax, [eax]
        mapped_call eax
        mov eax, 1
        jmp eax
        .cfi_endproc
        .endm
        raises third
        raises fourth

# Its handler only raises again, so no way out shows what frame it has.
        closure handles
        grow 12
        mapped_call ecx
        jmp 2f
        .p2align 4
        grow 16
        call returns
        grow -16
        jmp ebx
2:      grow -12
        ret
        .cfi_endproc

        closure returns
        grow 12
        mov ebp, eax
        mapped_call ebp
        add eax, 2
        mapped_call eax
        grow -12
        mov ebx, eax
        ret
        .cfi_endproc
