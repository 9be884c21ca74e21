// Crashes in the way that its argument names.
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#define KEEP __attribute__((noipa))

int *volatile nowhere;
int (*volatile pointer)(int);

KEEP int crash(int n) { return *nowhere + n; }

KEEP int dispatch(int n) {
  volatile int pad[20];
  pad[n] = n;
  return pointer(n) + pad[1];
}

KEEP int recurse(int n) {
  volatile int depth = n;
  return recurse(n + 1) + depth;
}

KEEP void inner(int number, siginfo_t *info, void *context) { *nowhere = crash(number); }

KEEP void outer(int number) { *nowhere = raise(SIGUSR1); }

KEEP int trip(int n) {
  static char stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
  sigaction(SIGUSR1,
            &(struct sigaction){.sa_sigaction = inner, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = outer, .sa_flags = SA_RESETHAND}, 0);
  return crash(n) + 1;
}

KEEP void fill(volatile char *buffer, int size) {
  while (size--)
    buffer[size] = 0x44;
}

KEEP int smash(int thenCrash) {
  volatile char buffer[16];
  fill(buffer, 128);
  return (thenCrash ? crash(1) : 0) + buffer[1];
}

KEEP int cushion(int n) {
  volatile char pad[512];
  pad[n] = 1;
  return smash(n) + pad[2];
}

KEEP int deeper(int n) { return cushion(n) + 1; }

// It refers to nothing by address, so a copy of it runs anywhere.
KEEP __attribute__((section("movable"))) int original(int (*function)(int)) {
  volatile int pad[20];
  pad[1] = 2;
  return function(1) + pad[1];
}

KEEP int generate(void) {
  extern char __start_movable[], __stop_movable[];
  char *copy =
      mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(copy, __start_movable, __stop_movable - __start_movable);
  __builtin___clear_cache(copy, copy + 4096);
  return ((__typeof__(&original))(copy + ((char *)original - __start_movable)))(crash) + 1;
}

int main(int argc, char **argv) {
  const char *kind = argv[1];
  if (!strcmp(kind, "null"))
    return dispatch(argc) + 1;
  if (!strcmp(kind, "overflow"))
    return recurse(0) + 2;
  if (!strcmp(kind, "signals"))
    return trip(argc) + 3;
  if (!strcmp(kind, "generated"))
    return generate() + 4;
  return deeper(!strcmp(kind, "smashed")) + 5;
}
