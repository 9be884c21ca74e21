/* Puts the callees out of any branch's reach. */
SECTIONS { .far 0x18000000 : { *(.far) } } INSERT AFTER .bss;
