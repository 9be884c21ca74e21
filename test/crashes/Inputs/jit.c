// Runs code from anonymous memory, as a JIT compiler does, and prints the stacks that lead through
// it. That code calls `visit`. Then code with another frame takes its place, and calls `visit` too.
// At last the generated code crashes; with an argument, the handler of that fault aborts.
#include "../../cpus/Inputs/report.h"
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef int Callback(int);
typedef int Generated(Callback *, volatile int *);

#define TEMPLATE(name, words)                                                                      \
  extern const char __start_##name##_code[], __stop_##name##_code[];                               \
  __attribute__((section(#name "_code"), aligned(16))) int name(Callback *call, volatile int *p) { \
    volatile int pad[words];                                                                       \
    pad[1] = *p;                                                                                   \
    pad[2] = call(pad[1]);                                                                         \
    return pad[2] + *p;                                                                            \
  }
TEMPLATE(small, 8)
TEMPLATE(large, 24)

#define INSTALL(page, name) install(page, __start_##name##_code, __stop_##name##_code, name)

static Generated *install(char *page, const char *start, const char *stop, Generated *function) {
  memcpy(page, start, stop - start);
  __builtin___clear_cache(page, page + (stop - start));
  return (Generated *)(page + ((uintptr_t)function - (uintptr_t)start));
}

KEEP int stop(int n) {
  __asm__ volatile("");
  return n;
}

KEEP static int visit(int n) {
  REPORT();
  return stop(n) + 1;
}

static void handler(int number) {
  REPORT();
  abort();
}

KEEP static int run(Generated *code, int *argument) {
  REPORT();
  return code(visit, argument) + 1;
}

int main(int argc, char **argv) {
  char *page =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (argc > 1)
    signal(SIGSEGV, handler);
  run(INSTALL(page, small), &argc);
  run(INSTALL(page, large), &argc);
  return run(INSTALL(page, large), NULL) + 1;
}
