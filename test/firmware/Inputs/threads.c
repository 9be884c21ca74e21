// Two threads that switch as Zephyr's do on Cortex-M and RV32, with the table of offsets that it
// keeps for debuggers. The first then prints a core dump in Zephyr's layout.
#include <stddef.h>
#include <stdint.h>

#define KEEP __attribute__((noipa))

struct Thread {
  /// r4 to r11 and psp; or sp, ra and s0 to s11.
  uint32_t saved[14];
  struct Thread *next;
  char name[32];
  struct {
    uint32_t priorityMask;
    uint8_t token;
  } arch;
  _Alignas(16) uint32_t stack[256];
} first, second;

struct Kernel {
  uint32_t nested;
  struct Thread *current, *threads;
} _kernel;

#ifdef __riscv
enum { Target = 4, RegisterCount = 19, SavedStack = 0 };
#else
enum { Target = 3, RegisterCount = 17, SavedStack = 8 };
#endif

const size_t _kernel_thread_info_offsets[] = {
    1,
    offsetof(struct Kernel, current),
    offsetof(struct Kernel, threads),
    [4] = offsetof(struct Thread, next),
    [8] = offsetof(struct Thread, saved[SavedStack]),
    offsetof(struct Thread, name),
    offsetof(struct Thread, arch),
    [13] = offsetof(typeof(first.arch), token),
};

void start(void);
void work(void);
void swap(struct Thread *from, struct Thread *to);
void panic(void);

#ifdef __riscv
__asm__(".section .text.start; .globl start; .type start, @function; start:\n"
        "  li sp, 0x80100000; call main; 1: j 1b\n"
        ".text; .type swap, @function; swap:\n"
        "  sw sp, 0(a0); sw ra, 4(a0); sw s0, 8(a0); sw s1, 12(a0)\n"
        "  lw sp, 0(a1); lw ra, 4(a1); lw s0, 8(a1); lw s1, 12(a1); ret; .size swap, . - swap\n"
        ".type panic, @function; panic: 1: auipc t0, 0; la a0, registers\n"
        "  sw ra, 0(a0); sw t0, 68(a0); sw sp, 72(a0); j dump; .size panic, . - panic");

static void put(char byte) { *(volatile char *)0x10000000 = byte; }
static void stop(void) { *(volatile unsigned *)0x100000 = 0x5555; }

static void prepare(struct Thread *thread, void entry(void)) {
  thread->saved[0] = (uint32_t)(thread->stack + 256);
  thread->saved[1] = (uint32_t)entry;
}
#else
__asm__(".syntax unified; .section .vectors, \"a\"; .word _estack, Reset_Handler; .space 36\n"
        "  .word switchThreads\n"
        ".text; .globl Reset_Handler; .thumb_func; Reset_Handler: bl main; b .\n"
        ".thumb_func; swap: svc 0; bx lr; .size swap, . - swap\n"
        ".thumb_func; switchThreads:\n"
        "  mrs ip, psp; stm r0, {r4-r11, ip}; ldm r1, {r4-r11, ip}; msr psp, ip; mvn lr, 2; bx lr\n"
        ".thumb_func; panic: 1: ldr r0, =registers; adr r1, 1b; mov r2, 0x1000000; mov r3, sp\n"
        "  str lr, [r0, 20]; add r0, 24; stm r0, {r1-r11}; b dump; .size panic, . - panic; .ltorg");

static void semihost(int operation, const void *argument) {
  register int r0 __asm__("r0") = operation;
  register const void *r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}
static void put(char byte) { semihost(3, &byte); }
static void stop(void) { semihost(0x18, (void *)0x20026); }

static void prepare(struct Thread *thread, void entry(void)) {
  uint32_t *frame = thread->stack + 248;
  frame[6] = (uint32_t)entry & ~1U;
  frame[7] = 0x1000000;
  thread->saved[SavedStack] = (uint32_t)frame;
  thread->arch.token = 0xfd;
}
#endif

uint32_t registers[RegisterCount];

static void print(const char *text) {
  while (*text)
    put(*text++);
}

static void printBytes(const void *bytes, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    const uint8_t byte = ((const uint8_t *)bytes)[i];
    print(i % 32 ? "" : "\nE: #CD:");
    put("0123456789abcdef"[byte >> 4]);
    put("0123456789abcdef"[byte & 15]);
  }
}

KEEP void dump(void) {
  print("E: #CD:BEGIN#");
  printBytes((const uint8_t[]){'Z', 'E', 2, 0, Target, 0, 5, 0, 4, 0, 0, 0}, 12);
  printBytes((const uint8_t[]){'A', 2, 0, sizeof registers, 0}, 5);
  printBytes(registers, sizeof registers);
  printBytes((const uint8_t[]){'T', 1, 0, sizeof _kernel, 0}, 5);
  printBytes(&_kernel, sizeof _kernel);
  for (struct Thread *thread = _kernel.threads; thread; thread = thread->next) {
    printBytes("M\1", 3);
    printBytes((struct Thread *[]){thread, thread + 1}, 8);
    printBytes(thread, sizeof *thread);
  }
  print("\nE: #CD:END#\n");
  stop();
}

static volatile int sink;

/// Its frame is found from a register that only the thread's record holds.
KEEP void await(int size) {
  volatile char room[size];
  swap(&second, &first);
  sink = room[0];
}

KEEP void work(void) {
  await(40);
  ++sink;
}

KEEP void fail(void) {
  panic();
  ++sink;
}

KEEP void control(void) {
  swap(&first, &second);
  fail();
  ++sink;
}

int main(void) {
  static struct Thread boot;
  __builtin_memcpy(first.name, "control", 8);
  __builtin_memcpy(second.name, "worker", 7);
  second.next = &first;
  _kernel = (struct Kernel){.current = &first, .threads = &second};
  prepare(&first, control);
  prepare(&second, work);
  swap(&boot, &first);
}
