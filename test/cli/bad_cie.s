# A CIE whose address size is nonsense ends the table there. The code is then recovered as if it had none.
# RUN: %gcc -nostdlib -static -Wl,-Ttext=0x10000 %s -o %t
# RUN: %clew explain %t 10007 | FileCheck %s
# The same goes for one that is longer than the table, and has a `DW_CFA_set_loc`.
# RUN: %gcc -nostdlib -static -Wl,-Ttext=0x10000 -Wa,--defsym,OVERLONG=1 %s -o %t
# RUN: %clew explain %t 10007 | FileCheck %s
# CHECK: Rule: cfa=rsp+16

        .globl _start
_start: call 1f
        hlt
1:      push %rbx
        pop %rbx
        ret

        .section .debug_frame
        .ifdef OVERLONG
        .long 0x1000, -1
        .byte 4, 0, 0, 0, 1, 0x78, 16, 1
        .else
        .long 12, -1
        .byte 4, 0, 0, 0, 1, 0x78, 16, 0
        .endif
        .long 20, 0
        .quad 1b, 3
