# RUN: %gcc -nostdlib -static -Wl,-Ttext=0x10000 %s -o %t

# RUN: %clew explain %t 0x1001b | FileCheck %s
# CHECK:      0x1001b in framed + 11
# CHECK-NEXT: Rule: cfa=rsp+32 ra=[cfa-8] rbx=[cfa-16]
# CHECK-NEXT: It follows from:
# CHECK-NEXT:   on entry cfa=rsp+8 ra=[cfa-8]
# CHECK-NEXT:   0x10010 push rbx cfa=rsp+16 ra=[cfa-8] rbx=[cfa-16]
# CHECK-NEXT:   0x10011 sub rsp, 0x10 cfa=rsp+32 ra=[cfa-8] rbx=[cfa-16]

# Addresses as they are pasted from listings and logs.
# RUN: %clew explain %t 000000000001001B | FileCheck %s
# RUN: %clew explain %t " 1001b:" | FileCheck %s
# RUN: %clew explain %t 0X1001B | FileCheck %s

# RUN: %clew explain %t 10000 | FileCheck %s --check-prefix=FIRST
# FIRST: No rule: this is the first frame of its thread

# RUN: %clew explain %t 10033 | FileCheck %s --check-prefix=LOST
# LOST:      No rule: no register or stack slot still holds the caller's stack pointer.
# LOST:      0x10030 mov rsp, rdi unknown:

# RUN: %clew explain %t 10040 | FileCheck %s --check-prefix=COVERED
# COVERED: The compiler's own CFI covers 0x10040-0x10041, and stays in charge.
# RUN: %clew explain --ignore-cfi %t 10040 | FileCheck %s --check-prefix=IGNORED
# IGNORED: Rule: cfa=rsp+8 ra=[cfa-8]

# RUN: not %clew explain %t main 2>&1 | FileCheck %s --check-prefix=WORD
# WORD: error: 'main' is not a hexadecimal address
# RUN: not %clew explain %t 5 2>&1 | FileCheck %s --check-prefix=OUTSIDE
# OUTSIDE: error: {{.*}}: 0x5 is not in the code of this file

# A name cannot send control sequences to the terminal.
# RUN: llvm-objcopy --redefine-sym framed=$'a\e[2Jb' %t %t.odd
# RUN: %clew explain %t.odd 10010 | FileCheck %s --check-prefix=ODD
# ODD: 0x10010 in a\x1b[2Jb

        .intel_syntax noprefix
        .globl _start
_start: call framed
        call switches_stack
        hlt

        .p2align 4
        .type framed, @function
framed: push rbx
        sub rsp, 16
        mov ebx, 1
        nop
        add rsp, 16
        pop rbx
        ret
        .size framed, . - framed

        .p2align 4
switches_stack:
        mov rsp, rdi
        jmp rsi

        .p2align 4
        .cfi_startproc
        ret
        .cfi_endproc
