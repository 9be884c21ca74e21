// Functions that nothing refers to, and landing pads. Both are read from the gaps.
// The directives state the true rule at each instruction; the analysis must find it in the stripped code.
// TARGETS: aarch64
// RUN: llvm-mc -triple=aarch64 -filetype=obj %s -o %t.o && ld.lld -s %t.o -o %t
// RUN: %clew verify --json %t | python3 %S/Inputs/agree.py 48

.macro function name
  .p2align 4
\name:
  .cfi_startproc
.endm
.macro enter bytes
  stp x29, x30, [sp, #-\bytes]!
  .cfi_def_cfa_offset \bytes
  .cfi_offset x29, -\bytes
  .cfi_offset x30, 8 - \bytes
.endm
.macro leave bytes
  ldp x29, x30, [sp], #\bytes
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
.endm

  .globl _start
_start:
  bl saves_late
  bl ends_in_tail_call
  bl link_in_scratch
  bl walks_array
  bl traps
  brk #1

// The pad is entered before x19 is saved, and saves it for the code that it joins.
function saves_late
  enter 32
  blr x0
  .cfi_remember_state
  cbnz x0, 1f
  leave 32
  ret
1:.cfi_restore_state
  .cfi_remember_state
  str x19, [sp, #16]
  .cfi_offset x19, -16
2:mov x19, x0
  blr x1
  brk #1
  .cfi_restore_state
  mov x0, x1
  str x19, [sp, #16]
  .cfi_offset x19, -16
  b 2b
  .cfi_endproc

// The pad has the frame of this function, not the larger one of its tail callee.
function ends_in_tail_call
  enter 16
  blr x0
  .cfi_remember_state
  leave 16
  b tail_callee
  .cfi_restore_state
  mov x0, x1
  blr x2
  brk #1
  .cfi_endproc

function tail_callee
  enter 48
  stp x19, x20, [sp, #16]
  .cfi_offset x19, -32
  .cfi_offset x20, -24
  blr x0
  ldp x19, x20, [sp, #16]
  .cfi_restore x19
  .cfi_restore x20
  leave 48
  ret
  .cfi_endproc

// As glibc's `setjmp` and `rawmemchr`: only the return shows that the callee spares x13.
function link_in_scratch
  mov x13, x30
  .cfi_register x30, x13
  blr x0
  mov x30, x13
  .cfi_restore x30
  ret
  .cfi_endproc

// The store hits half of the return address only on a path that never runs.
function walks_array
  enter 32
  add x2, sp, #16
  cbz x0, 1f
  str w1, [x2, #-4]
1:leave 32
  ret
  .cfi_endproc

// `__builtin_trap` does not go on.
function traps
  cbz x0, 1f
  enter 32
  blr x0
  brk #1000
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
1:ret
  .cfi_endproc

// A neighbour with a frame to lend, and then a function that breaks the ABI: it never restores x19.
function lends_frame
  enter 16
  blr x0
  leave 16
  ret
  .cfi_endproc

function loses_register
  enter 32
  mov x19, x0
  .cfi_undefined x19
  blr x1
  leave 32
  ret
  .cfi_endproc
