@ The M profile's own instructions, and the tokens of ARMv8-M.
@
@ RUN: llvm-mc -triple thumbv8m.main -mattr=+8msecext,+fp-armv8d16sp -filetype=obj %s -o %t.o
@ RUN: ld.lld -Ttext=0x1000 --image-base=0 -e reset %t.o -o %t
@ RUN: at() { llvm-nm %t | awk "/ $1\$/ {print \$1}"; }
@ RUN: for label in followed privileged switched moved; do %clew explain %t $(at $label); done | FileCheck %s
@ CHECK: Rule: cfa=sp+8 ra=[cfa-4] r4=[cfa-8]
@ CHECK: Rule: cfa=sp ra=lr
@ CHECK-COUNT-2: No rule: no register or stack slot still holds the caller's stack pointer
@
@ A handler is entered, and has interrupted `privileged` with a return address of 0xffffffff.
@ RUN: frame="0 0 0 0 0 ffffffff $(at privileged) 01000000"
@ RUN: walk() { echo "pc=$(at secure) sp=20000000 lr=$1; 20000000: $2" \
@ RUN:   | %clew bt %t --log - --register psp=20000000 --json | %stacks function,sp; }
@ RUN: { walk ffffffb8 "$frame"; walk ffffffac "$frame"; walk ffffffd9 "0 0 0 0 0 0 0 0 0 0 $frame"; \
@ RUN:   walk ffffffb9 "$frame"; walk fffffff1 "$frame"; } | FileCheck %s --check-prefix=TOKENS
@ TOKENS:      drop:0x20000020 (outermost)
@ TOKENS-NEXT: drop:0x20000068 (outermost)
@ TOKENS-NEXT: drop:0x20000048 (outermost)
@ TOKENS-NEXT: (other-security-state)
@ TOKENS-NEXT: (bad-exception-frame)
  .syntax unified
  .globl reset
  .word 0x20001000, reset

  .thumb_func
reset:
  b reset

  .thumb_func
secure:
  sg
  push {r4, lr}
  mrs r4, psplim
  msr basepri_max, r4
  tt r4, r0
  lda r4, [r0]
  stl r4, [r0]
  vmaxnm.f32 s0, s0, s1
  vlstm sp
  blxns r0
  vlldm sp
followed:
  pop {r4, lr}
  bxns lr

  .thumb_func
drop:
  msr control, r0
privileged:
  bx lr

  .thumb_func
start_task:
  msr psp, r0
  msr control, r1
switched:
  bx r2

  .thumb_func
boot:
  msr msp, r0
moved:
  bx r1
