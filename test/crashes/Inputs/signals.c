// Crashes in a signal handler, and prints the stack that leads there. The argument says how:
//   plain    the handler takes only the signal's number
//   info     it is installed with SA_SIGINFO
//   nested   a handler on an alternate stack is itself interrupted
//   kernel   no trampoline of the C library's is used, so the handler returns to the kernel's
// The first signal is a SIGILL in a function with no frame, whose return address is still wherever
// the call left it. Where the handler can see it, the interrupted pc is printed.
#define _GNU_SOURCE
#include "../../cpus/Inputs/report.h"
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#if defined(__x86_64__)
#define PC(context) (context).gregs[REG_RIP]
#define TRAP "mov $0x1234, %%ecx; ud2" :: : "ecx"
#elif defined(__i386__)
#define PC(context) (context).gregs[REG_EIP]
#define TRAP "mov $0x1234, %%ecx; ud2" :: : "ecx"
#elif defined(__arm__)
#define PC(context) (context).arm_pc
#define TRAP                                                                                       \
  ".syntax unified; movs r2, #0x12; lsls r2, r2, #8; adds r2, #0x34; udf #7" :: : "r2", "cc"
#elif defined(__aarch64__)
#define PC(context) (context).pc
#define TRAP "mov x2, #0x1234; udf #7" :: : "x2"
#elif defined(__riscv)
#define PC(context) (context).__gregs[REG_PC]
#define TRAP "li a2, 0x1234; unimp" :: : "a2"
#else
#define PC(context) (context).pc
#define TRAP "li $6, 0x1234; mfc0 $0, $12" :: : "$6"
#endif

int *volatile nowhere;
volatile int armed = 1;

KEEP static int leaf(void) {
  if (armed)
    __asm__ volatile(TRAP);
  return armed;
}

KEEP static int work(void) {
  volatile int pad[30];
  REPORT();
  pad[armed] = leaf();
  return pad[1];
}

static void plain(int number) {
  REPORT();
  *nowhere = number;
}

static void informed(int number, siginfo_t *info, void *context) {
  dprintf(1, "interrupted at %#lx\n", (unsigned long)PC(((ucontext_t *)context)->uc_mcontext));
  REPORT();
  *nowhere = number;
}

static void outer(int number) {
  REPORT();
  struct sigaction action = {.sa_sigaction = informed, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaction(SIGILL, &action, NULL);
  armed = work() + number;
}

int main(int argc, char **argv) {
  static char room[1 << 17];
  struct sigaction action = {.sa_handler = plain};
  if (strcmp(argv[1], "info") == 0)
    action = (struct sigaction){.sa_sigaction = informed, .sa_flags = SA_SIGINFO};
  if (strcmp(argv[1], "nested") == 0) {
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
    action = (struct sigaction){.sa_handler = outer, .sa_flags = SA_ONSTACK | SA_NODEFER};
  }
  sigaction(SIGILL, &action, NULL);
#if !defined(__x86_64__) && !defined(__mips__)
  // x86-64's kernel has no trampoline, and MIPS has no other.
  if (strcmp(argv[1], "kernel") == 0)
    syscall(SYS_rt_sigaction, SIGILL, (unsigned long[8]){(unsigned long)plain}, NULL, 8);
#endif
  return work() + 1;
}
