// Firmware for QEMU's `virt` board. A trap's handler faults in turn, and the second reports as
// ESP-IDF does.
#include <stdio.h>

#define KEEP __attribute__((noipa))

__asm__(".section .text.start; .globl start; .type start, @function; start:\n"
        "  li sp, 0x80100000; la t0, vectors + 1; csrw mtvec, t0; call main; 1: j 1b\n"
        ".text; .balign 256; .option push; .option norvc; vectors: j trap; j trap; .option pop\n"
        ".type trap, @function; trap:\n"
        "  addi sp, sp, -128\n"
        "  .irp n, 1, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; sw x\\n, 4 * \\n(sp); .endr\n"
        "  csrr t0, mepc; sw t0, 0(sp); mv a0, sp; csrr a1, mcause; csrr a2, mtval; call handle\n"
        "  lw t0, 0(sp); csrw mepc, t0\n"
        "  .irp n, 1, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; lw x\\n, 4 * \\n(sp); .endr\n"
        "  addi sp, sp, 128; mret; .size trap, . - trap");

static int put(char byte, FILE *unused) { return *(volatile char *)0x10000000 = byte; }
static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdout = &console;

KEEP void report(unsigned *frame, unsigned cause, unsigned value) {
  unsigned *stack = frame + 32;
  printf("Guru Meditation Error: Core  0 panic'ed\n\nCore  0 register dump:\n"
         "MEPC    : 0x%08x  RA      : 0x%08x  SP      : 0x%08x  S0/FP   : 0x%08x\n"
         "MCAUSE  : 0x%08x  MTVAL   : 0x%08x\n\nStack memory:",
         frame[0], frame[1], (unsigned)stack, frame[8], cause, value);
  for (int i = 0; (unsigned)(stack + i) < 0x80100000; ++i)
    printf(i % 8 ? "%.0s 0x%08x" : "\n%08x: 0x%08x", i % 8 ? "" : (char *)(stack + i), stack[i]);
  printf("\n");
  *(volatile unsigned *)0x100000 = 0x5555;
}

KEEP int bad_load(void) { return *(volatile int *)4; }

KEEP int handle(unsigned *frame, unsigned cause, unsigned value) {
  if (cause != 2)
    report(frame, cause, value);
  return bad_load() + 1;
}

KEEP void illegal(void) { __asm__ volatile("csrw mhartid, zero"); }

KEEP int work(int n) {
  volatile char room[n];
  illegal();
  return room[0];
}

int main(void) { return work(40) + 1; }
