/* FLASH and RAM come from the command line. The word before RAM + 16 outlasts a reset. */
MEMORY {
  flash (rx) : ORIGIN = FLASH, LENGTH = 128K
  ram (rwx) : ORIGIN = RAM + 16, LENGTH = 16K - 16
}
ENTRY(Reset_Handler)
SECTIONS {
  .isr_vector : { KEEP(*(.isr_vector)) } >flash
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) . = ALIGN(4); } >flash
  .ARM.exidx : { *(.ARM.exidx*) } >flash
  .data : { _sdata = .; *(.ramfunc) *(.data*) . = ALIGN(4); _edata = .; } >ram AT>flash
  _sidata = LOADADDR(.data);
  .bss : { _sbss = .; *(.bss*) *(COMMON) . = ALIGN(8); _ebss = .; } >ram
  end = .;
  next_fault = RAM;
  _estack = ORIGIN(ram) + LENGTH(ram);
}
