# Each kind of disagreement is noticed, and rules that differ only in form agree.
# RUN: %gcc -nostdlib -static -Wl,-Ttext=0x10000 %s -o %t
# RUN: %clew verify %t | FileCheck %s
# RUN: %clew verify --json %t | FileCheck %s --check-prefix=JSON

# CHECK:      17 instructions have CFI
# CHECK-NEXT: 13 76.471% agree
# CHECK-NEXT:  1  5.882% a saved register differs
# CHECK-NEXT:  2 11.765% CFA or return address differs
# CHECK-NEXT:  1  5.882% unknown
# CHECK-NEXT:  2 of those that differ have CFI that misses a change
# CHECK:      2 instructions in wrong_frame: CFA or return address differs
# CHECK-NEXT: compiler  cfa=rsp+8 ra=[cfa-8]
# CHECK-NEXT: recovered cfa=rsp+16 ra=[cfa-8]

# JSON:      "instructions": 17,
# JSON-NEXT: "agree": 13,
# JSON-NEXT: "registers_differ": 1,
# JSON-NEXT: "frame_differs": 2,
# JSON-NEXT: "unknown": 1,
# JSON-NEXT: "not_compared": 0,
# JSON-NEXT: "stale_cfi": 2,
# JSON:      "address": "0x10008",
# JSON-NEXT: "end": "0x1000a",
# JSON:      "instructions": 2,
# JSON-NEXT: "kind": "frame_differs",
# JSON-NEXT: "function": "wrong_frame",

# RUN: %erase-unwind %t -o %t.bare
# RUN: not %clew verify %t.bare 2>&1 | FileCheck %s --check-prefix=BARE
# BARE: error: {{.*}}.bare: it has no CFI

        .intel_syntax noprefix
        .macro function name
        .type \name, @function
\name:  .cfi_startproc
        .endm

        .globl _start
_start: hlt

        function other_form
        push rbp
        .cfi_def_cfa_offset 16
        mov rbp, rsp
        .cfi_offset rbp, -16
        .cfi_def_cfa_register rbp
        pop rbp
        .cfi_def_cfa rsp, 8
        ret
        .cfi_endproc

        function wrong_frame
        push rax
        nop
        pop rax
        ret
        .cfi_endproc

        function wrong_register
        push rbx
        .cfi_def_cfa_offset 16
        xor ebx, ebx
        nop
        .cfi_offset rbx, -16
        pop rbx
        .cfi_def_cfa_offset 8
        ret
        .cfi_endproc

        function lost
        nop
        nop
        mov rsp, rdi
        jmp rsi
        .cfi_endproc
