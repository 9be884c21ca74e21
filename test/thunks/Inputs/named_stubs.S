// Stubs that have a symbol, a size and no line, as a generator writes them. One leads to another.
// Keeps the assembler from adding line information.
.file 1 "named_stubs.S"

.macro stub name, callee
  .globl \name
  .type \name, %function
\name:
#if defined(__i386__) || defined(__x86_64__)
  jmp \callee
#else
  b \callee
#endif
  .size \name, . - \name
.endm

  .text
  stub callee_entry, second_hop
  stub second_hop, callee
  stub pointed_entry, pointed
  stub bare_entry, bare
  .section .note.GNU-stack, "", %progbits
