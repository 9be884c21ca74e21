ENTRY(start)
SECTIONS {
  .text 0x80000000 : { KEEP(*(.text.start)) *(.text*) *(.rodata*) *(.srodata*) }
  .data ALIGN(4096) : { *(.data*) *(.sdata*) *(.sbss*) *(.bss*) }
}
