# The MIPS16e decoder. The CFI here is the expectation: `clew verify` must prove it from the code.
# TARGETS: mipsel mips
# RUN: %cc -nostdlib -static -mno-abicalls -fno-pic %s -o %t
# RUN: %clew verify %t | FileCheck %s
# RUN: %erase-unwind %t
# RUN: %clew explain %t 0x$(llvm-nm %t | awk '/ saved$/ { print $1 }') | FileCheck %s --check-prefix=TEXT

# CHECK: 100.000% agree
# TEXT: save $ra, $fp, $s7, $s6, $s5, $s4, $s3, $s2, $s1, $s0, $a3, 1024

  .set noreorder
  .macro function name
  .align 2
  .type \name, @function
\name:
  .cfi_startproc
  .endm

  .globl __start
function __start
  .cfi_undefined 31
  jalx everything
  nop
  li $2, 4001
  syscall
  .cfi_endproc

function standard
  jr $31
  nop
  .cfi_endproc

  .set mips16
function everything
  save $4, 1024, $16-$23, $30, $31, $7
  .cfi_def_cfa_offset 1024
  .cfi_offset 31, -4
  .cfi_offset 30, -8
  .irp number, 23, 22, 21, 20, 19, 18, 17, 16
  .cfi_offset \number, -12 - 4 * (23 - \number)
  .endr
saved:
  .irp number, 30, 23, 22, 21, 20, 19, 18, 17, 16
  move $\number, $2
  .endr
  jalx standard
  nop
  restore 1024, $16-$23, $30, $31, $7
  .cfi_def_cfa_offset 0
  .irp number, 31, 30, 23, 22, 21, 20, 19, 18, 17, 16
  .cfi_restore \number
  .endr
  jrc $31
  .cfi_endproc

# A frame size of zero means 128.
function short_forms
  save 128, $17, $31
  .cfi_def_cfa_offset 128
  .cfi_offset 31, -4
  .cfi_offset 17, -8
  addiu $sp, -8
  .cfi_adjust_cfa_offset 8
  addiu $sp, -5000
  .cfi_adjust_cfa_offset 5000
  addiu $17, $sp, 5000
  addiu $2, $17, 8
  move $sp, $2
  .cfi_def_cfa_offset 128
  lw $17, 120($sp)
  .cfi_restore 17
  lw $7, 124($sp)
  jr $7
  addiu $sp, 128
  .cfi_endproc

function size_in_a_literal
  nop
  lw $3, 1f
  move $2, $sp
  subu $2, $2, $3
  move $sp, $2
  .cfi_def_cfa_offset 70000
  addu $2, $2, $3
  move $sp, $2
  .cfi_def_cfa_offset 0
  jrc $31
  .cfi_endproc
  .align 2
1:.word 70000

function switch
  save 32, $31
  .cfi_def_cfa_offset 32
  .cfi_offset 31, -4
  sltiu $4, 2
  bteqz 3f
  la $2, table
  sll $4, $4, 1
  addu $4, $2, $4
  lh $4, 0($4)
  addu $2, $2, $4
  jrc $2
  .align 2
table:
  .half 1f - table, 2f - table
1:li $2, 1
  b 3f
2:li $2, 300
3:restore 32, $31
  .cfi_def_cfa_offset 0
  .cfi_restore 31
  jrc $31
  .cfi_endproc
