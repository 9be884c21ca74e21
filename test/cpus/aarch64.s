// The AArch64 lifter, on what compilers seldom emit and on what Capstone 4 cannot decode. The CFI
// here is the expectation: `clew verify` must prove it from the code alone.
// TARGETS: aarch64
// RUN: llvm-mc -triple=aarch64 -mattr=+v8.8a,+sve,+mte -filetype=obj %s -o %t.o && ld.lld %t.o -o %t
// RUN: %clew verify %t | FileCheck %s
// RUN: at() { %clew explain %t 0x$(llvm-nm %t | awk "/ $1\$/ { print \$1 }"); }
// RUN: %erase-unwind %t && { at signed; at checked; at scalable; } | FileCheck %s --check-prefix=RULE

// CHECK: 100.000% agree
// RULE: cfa=sp+16 ra=[cfa-8] (signed) x29=[cfa-16]
// RULE: cfa=sp ra=lr{{$}}
// RULE: The frame's size varies here

.macro function name
  .type \name, %function
\name:
  .cfi_startproc
.endm

  .globl _start
function _start
  .cfi_undefined x30
  mov x8, #93
  svc #0
  .cfi_endproc

function signs
  bti c
  paciasp
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
signed:
  blraa x0, x1
  ldp x29, x30, [sp], #16
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  cbz x0, 1f
  retaa
1:autiasp
checked:
  ret
  .cfi_endproc

// None of these writes the register whose number is in its lowest field.
function only_reads
  prfm #30, [x0]
  stlr x30, [x0]
  stxr w1, x30, [x0]
  cas x1, x30, [x0]
  ldadd x30, x1, [x0]
  stg x30, [x0]
  msr tpidr_el0, x30
  fcmp d0, #0.0
  fcvtzs x8, d0
  umov w9, v0.b[0]
  scvtf d30, x0
  dup v30.2d, x0
  ld1b {z30.b}, p0/z, [x0]
  st1b {z8.b}, p0, [x0]
  whilelo p8.b, x0, x1
  cntb x8
  ret
  .cfi_endproc

// Each of these does, so the return address is only in its slot.
.macro overwrites instruction:vararg
function writes\@
  str x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x30, -16
  \instruction
  ldr x30, [sp], #16
  .cfi_def_cfa_offset 0
  .cfi_restore x30
  ret
  .cfi_endproc
.endm
  overwrites swp x0, x30, [x1]
  overwrites cas x30, x0, [x1]
  overwrites stxr w30, x0, [x1]
  overwrites ldaxp x0, x30, [x1]
  overwrites ldapur x30, [x1]
  overwrites mrs x30, tpidr_el0
  overwrites fmov x30, d0
  overwrites incb x30
  overwrites ldg x30, [x1]

function large_frame
  mov x12, #0x1170
  movk x12, #1, lsl #16
  sub sp, sp, x12
  .cfi_def_cfa_offset 70000
  sub sp, sp, #2, lsl #12
  .cfi_adjust_cfa_offset 8192
  st2g sp, [sp], #32
  .cfi_adjust_cfa_offset -32
  stgp xzr, xzr, [sp, #-32]!
  .cfi_adjust_cfa_offset 32
  orr x13, xzr, #0x2000
  add sp, sp, x13
  .cfi_def_cfa_offset 70000
  add sp, sp, x12
  .cfi_def_cfa_offset 0
  ret
  .cfi_endproc

function vectors
  stp q8, q9, [sp, #-48]!
  .cfi_def_cfa_offset 48
  .cfi_offset d8, -48
  .cfi_offset d9, -32
  add x1, sp, #32
  st1 {v10.1d, v11.1d}, [x1]
  .cfi_offset d10, -16
  .cfi_offset d11, -8
  fmov x2, d12
  .cfi_register d12, x2
  ld4 {v8.4s, v9.4s, v10.4s, v11.4s}, [x0]
  fadd d12, d0, d1
  fmov d12, x2
  .cfi_restore d12
  ldp q8, q9, [sp], #32
  .cfi_def_cfa_offset 16
  .cfi_restore d8
  .cfi_restore d9
  ld1 {v10.1d, v11.1d}, [sp], #16
  .cfi_def_cfa_offset 0
  .cfi_restore d10
  .cfi_restore d11
  ret
  .cfi_endproc

function sized_by_vector
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  addvl sp, sp, #-2
  and sp, x0, #~63
  mov sp, x29
  ldp x29, x30, [sp], #16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc

// With no frame pointer, a frame counted in vector lengths cannot be measured.
  .type no_anchor, %function
no_anchor:
  addvl sp, sp, #-1
scalable:
  addvl sp, sp, #1
  ret

function switch
  cmp w0, #1
  b.hi 2f
  sub sp, sp, #16
  .cfi_def_cfa_offset 16
  adrp x1, table
  add x1, x1, :lo12:table
  ldrb w1, [x1, w0, uxtw]
  adr x2, 1f
  add x1, x2, w1, sxtb #2
  br x1
0:mov w0, #7
1:add sp, sp, #16
  .cfi_def_cfa_offset 0
2:ret
  .cfi_endproc

  .section .rodata
table:
  .byte (0b - 1b) / 4, 0
