# The microMIPS decoder. The CFI here is the expectation: `clew verify` must prove it from the code.
# TARGETS: mipsel mips
# RUN: %cc -nostdlib -static -mno-abicalls -fno-pic %s -o %t
# RUN: %clew verify %t | FileCheck %s

# CHECK: 100.000% agree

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
  jalx lists
  nop
  li $2, 4001
  syscall
  .cfi_endproc

function standard
  jr $31
  nop
  .cfi_endproc

  .set micromips
function lists
  addiusp -1032
  .cfi_def_cfa_offset 1032
  swm32 $16-$23, $30, $31, 992($sp)
  .cfi_offset 31, -4
  .cfi_offset 30, -8
  .irp number, 23, 22, 21, 20, 19, 18, 17, 16
  .cfi_offset \number, -12 - 4 * (23 - \number)
  .endr
  .irp number, 30, 23, 20, 19, 18, 17, 16
  move $\number, $2
  .endr
  movep $4, $21, $2, $3
  lwxs $22, $2($3)
  jalx standard
  nop32
  jals short_forms
  addiu $sp, $sp, 4
  .cfi_adjust_cfa_offset -4
  lwm32 $16-$23, $30, $31, 988($sp)
  .irp number, 31, 30, 23, 22, 21, 20, 19, 18, 17, 16
  .cfi_restore \number
  .endr
  jr16 $31
  addiusp 1028
  .cfi_endproc

function short_forms
  addiusp -32
  .cfi_def_cfa_offset 32
  swm16 $16-$17, $31, 20($sp)
  .cfi_offset 31, -4
  .cfi_offset 17, -8
  .cfi_offset 16, -12
  swp $18, 8($sp)
  .cfi_offset 18, -24
  .cfi_offset 19, -20
  li16 $16, -1
  mfc1 $17, $f0
  mfhi $18
  seb $19, $2
  beqzc $4, 1f
  jalrs16 $5
  nop16
1:lwp $18, 8($sp)
  lwm16 $16-$17, $31, 20($sp)
  jraddiusp 32
  .cfi_endproc

# None of these writes the register in its first field.
function only_reads
  mtc1 $16, $f0
  mthi $17
  mult $18, $19
  teq $20, $21
  swl $22, 0($4)
  c.eq.d $f20, $f22
  mov.d $f0, $f20
  add.d $f0, $f20, $f22
  sdxc1 $f20, $4($5)
  jrc $31
  .cfi_endproc

function large_frame
  lui $3, 1
  ori $3, $3, 0x1170
  subu $sp, $sp, $3
  .cfi_def_cfa_offset 70000
  swc1 $f20, 0($sp)
  .cfi_offset 52, -70000
  lwc1 $f20, 0($4)
  lwc1 $f20, 0($sp)
  .cfi_restore 52
  jr32 $31
  addu $sp, $sp, $3
  .cfi_endproc
