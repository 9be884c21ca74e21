@ A loop that lowers the stack pointer a counted number of times, as OpenSSL's SHA-512 does, has no
@ rule. The code before it and its caller still have theirs.
@ TARGETS: arm
@ RUN: %gcc -nostdlib -static -s -Wl,-Ttext=0x10000 %s -o %t
@ RUN: for at in 10018 1001c 10010; do %clew explain %t $at; done | FileCheck %s

@ CHECK: Rule: cfa=sp+8 ra=[cfa-4] r4=[cfa-8]
@ CHECK: No rule: no register or stack slot still holds
@ CHECK: Rule: cfa=sp+16 ra=[cfa-4]

        .globl _start
_start: bl caller
        udf #0
caller: push {r4, r5, r6, lr}
        bl rounds
        pop {r4, r5, r6, pc}
rounds: push {r4, lr}
        mov r4, #80
1:      sub sp, #8
        subs r4, #1
        bne 1b
        add sp, #640
        pop {r4, pc}
