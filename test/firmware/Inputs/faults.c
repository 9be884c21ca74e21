// Faults in one way after another, with a reset in between. The handler is the guide's.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noipa))
#define REGISTER(address) (*(volatile uint32_t *)(address))

extern uint32_t _sidata[], _sdata[], _edata[], _sbss[], _ebss[], _estack[], next_fault;
volatile int sink;
volatile float scale = 1.5f;
uint32_t task_psp;
static int (*volatile in_interrupt)(int);
static uint32_t task_stack[256] __attribute__((aligned(8)));

static void semihost(int call, const void *argument) {
  register int r0 __asm("r0") = call;
  register const void *r1 __asm("r1") = argument;
  __asm volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

int _write(int file, const char *text, int size) {
  for (int i = 0; i < size; i++)
    semihost(3, text + i);
  return size;
}

KEPT void fault_reported(void) {
  REGISTER(0xe000ed0c) = 0x05fa0004;
  for (;;) {
  }
}

// It has no frame, so its return address is only in the lr that is stacked.
KEPT int crash(int x) {
  register int marker __asm("r3") = 0x33;
  __asm volatile("udf #0" : : "r"(marker));
  return x + 1;
}

// Leaves the stack pointer off its alignment, so that the CPU pads the frame.
KEPT __attribute__((naked)) int crash_unaligned(int x) {
  __asm("push {r4}; udf #1; pop {r4}; bx lr");
}

KEPT int bad_load(int x) { return REGISTER(0x90000010) + x; }

// The buffer keeps the return addresses that printing left on the stack.
KEPT int padded(int (*next)(int)) {
  volatile char buffer[120];
  buffer[sink & 63] = 1;
  return next(sink) + buffer[3];
}

KEPT int compare(const void *a, const void *b) { return padded(crash) + 1; }

KEPT int in_library(void) {
  static const int keys[] = {1, 2, 3};
  return bsearch(keys, keys, 3, sizeof *keys, compare) != 0;
}

KEPT int variable_frame(int size) {
  volatile char buffer[size];
  buffer[0] = 1;
  return padded(crash_unaligned) + buffer[0];
}

KEPT int with_floats(int (*next)(int)) {
  const float before = scale * scale;
  return next(sink) * before;
}

KEPT void IRQ3_Handler(void) { sink = padded(in_interrupt) + 1; }

KEPT int interrupt(int x) {
  REGISTER(0xe000e100) = REGISTER(0xe000e200) = 1 << 3;
  __asm volatile("dsb; isb" ::: "memory");
  return x + 1;
}

KEPT int in_handler(int x) {
  __asm volatile("mrs %0, psp" : "=r"(task_psp));
  return crash(x) + 1;
}

KEPT void SVC_Handler(void) { sink = interrupt(1) + 1; }

KEPT int system_call(int x) {
  __asm volatile("svc 0" ::: "memory");
  return x + 1;
}

KEPT void task(int (*work)(int)) { sink = with_floats(work) + 1; }

KEPT void task_exit(void) { abort(); }

// As an RTOS does, it gives the task a stack and a return address of its own.
KEPT __attribute__((naked)) void start_task(int (*work)(int), uint32_t *stack) {
  __asm(".syntax unified; msr psp, r1; movs r1, #2; msr control, r1; isb\n"
        "ldr r1, =task_exit; mov lr, r1; ldr r1, =task; bx r1; .ltorg");
}

KEPT __attribute__((section(".ramfunc"))) int in_ram(int x) { return padded(crash) + x; }

KEPT int fault(unsigned number) {
  static const char *const names[] = {"library",        "unaligned", "floats", "nested", "task",
                                      "task-interrupt", "ram",       "null",   "bus"};
  if (number >= sizeof names / sizeof *names) {
    semihost(0x18, (void *)0x20026);
    return 0;
  }
  setvbuf(stdout, 0, _IONBF, 0);
  printf("fault %s\n", names[number]);
  in_interrupt = in_handler;
  switch (number) {
  case 0:
    return in_library() + 1;
  case 1:
    return variable_frame(sink + 24) + 1;
  case 2:
    return with_floats(crash_unaligned) + 1;
  case 3:
    REGISTER(0xe000ed1c) = 0xc0000000;
    return with_floats(system_call) + 1;
  case 4:
    start_task(crash_unaligned, task_stack + 256);
    return 0;
  case 5:
    start_task(interrupt, task_stack + 256);
    return 0;
  case 6:
    return in_ram(sink) + 1;
  case 7:
    return padded(0) + 1;
  default:
    return padded(bad_load) + 1;
  }
}

KEPT int main(void) { return fault(next_fault++) + 1; }

void Reset_Handler(void) {
#ifdef __ARM_FP
  REGISTER(0xe000ed88) = 0xf << 20;
  __asm volatile("dsb; isb");
#endif
  __asm volatile("msr psp, %0" : : "r"(0));
  memcpy(_sdata, _sidata, (char *)_edata - (char *)_sdata);
  memset(_sbss, 0, (char *)_ebss - (char *)_sbss);
  for (;;)
    main();
}

void Default_Handler(void) {
  for (;;) {
  }
}

void HardFault_Handler(void);

// Some linker scripts give the table a section of its own, and some put it among the code.
#ifdef __OPTIMIZE_SIZE__
#define VECTORS ".isr_vector"
#else
#define VECTORS ".vectors"
#endif

__attribute__((section(VECTORS), used)) static const void *const vectors[24] = {
    _estack,
    Reset_Handler,
    Default_Handler,
    HardFault_Handler,
    [11] = SVC_Handler,
    [14 ... 18] = Default_Handler,
    IRQ3_Handler,
    [20 ... 23] = Default_Handler};
