// What an incremental linker makes: packed jumps between traps, which may lead to another entry or
// to an import jump. The labels have no type and no size.
  #ifndef IMPORT
  // Keeps the assembler from adding line information, which a real table lacks.
  .file 1 "jump_table.S"
#endif
  .text
  .globl callee_entry, pointed_entry, bare_entry
  .fill 5, 1, 0xcc
callee_entry:  {disp32} jmp .Lsecond_hop
pointed_entry: {disp32} jmp pointed@PLT
bare_entry:    {disp32} jmp .Limport
.Lsecond_hop:  {disp32} jmp callee@PLT
.Lcircle:      {disp32} jmp .Lround
.Lround:       {disp32} jmp .Lcircle
  .fill 16, 1, 0xcc
#ifdef IMPORT
.Limport: jmp *bare@GOTPCREL(%rip)
#else
.set .Limport, bare
#endif
  .section .note.GNU-stack, "", @progbits
