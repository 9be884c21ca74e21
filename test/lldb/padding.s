# A large module's companion has no symbols for padding. A stack that starts there must still end,
# and not go on by the frame pointer, which would leave out `wild` and `outer`.

# RUN: %cc -no-pie %s -o large && %erase-unwind --strip-debug large
# RUN: %stock-lldb large -o run -k bt | FileCheck %s --check-prefix=STOCK
# RUN: %lldb large -o 'image dump symtab large' | FileCheck %s --check-prefix=SYMBOLS --implicit-check-not=gap_40
# RUN: %lldb large -o run -k bt -k version | FileCheck %s
# RUN: %lldb large -o 'run after_unsized' -k bt -k version | FileCheck %s

# STOCK:      (lldb) bt
# STOCK:      frame #1:
# SYMBOLS:    unsized
# CHECK:      (lldb) bt
# CHECK:      frame #0: {{.*}}`gap_
# CHECK-NEXT: (lldb) version

  .macro function name
  .globl \name
  .type \name, @function
\name:
  .endm

  function main
  push %rbp
  mov %rsp, %rbp
  call outer
  pop %rbp
  ret
  .size main, . - main

  function outer
  push %rbx
  call wild
  pop %rbx
  ret
  .size outer, . - outer

# It jumps to the padding after one of the next two, by the number of arguments.
  function wild
  sub $24, %rsp
  shl $4, %edi
  lea sized-12(%rdi), %rax
  jmp *%rax
  .size wild, . - wild

  .balign 16, 0xcc
  function sized
  ret
  .size sized, . - sized
  .balign 16, 0xcc
  function unsized
  ret
  .balign 16, 0xcc

  function bulk
  .rept 5000
  push %rbx
  .fill 1000, 1, 0x98
  pop %rbx
  ret
  .endr
  .section .note.GNU-stack, "", @progbits
