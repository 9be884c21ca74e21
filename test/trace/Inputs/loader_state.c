// Counts the system calls of backtraces through a library, while the loader opens and closes others
// and at last that one. Link it with `--wrap=syscall`.
#include <clew/trace.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

long __real_syscall(long, long, long, long, long, long, long);
static int calls;
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
  ++calls;
  return __real_syscall(number, a, b, c, d, e, f);
}

static void *library;
static const char *otherName;

static __attribute__((noipa)) void callBack(uintptr_t returnAddress) {
  static const char *const steps[] = {"cold", "",       "warm", "opened",
                                      "warm", "closed", "warm", "gone"};
  void *other = NULL;
  // One call site, so that every backtrace is the same one.
  for (volatile int i = 0; i < 8; ++i) {
    if (i == 3)
      other = dlopen(otherName, RTLD_NOW);
    if (i == 5 || i == 7)
      dlclose(i == 5 ? other : library);
    void *frames[3] = {0};
    calls = 0;
    clew_backtrace(frames, 3);
    if (*steps[i])
      printf("%s: %s, %s\n", steps[i], (uintptr_t)frames[2] == returnAddress ? "through" : "ends",
             calls ? "asks" : "does not ask");
  }
  fflush(stdout);
  _exit(0);
}

int main(int argc, char **argv) {
  if (argc != 3 || clew_trace_init() != 0 || !(library = dlopen(argv[1], RTLD_NOW)))
    return 1;
  otherName = argv[2];
  return 1 + ((int (*)(void (*)(uintptr_t)))dlsym(library, "enter"))(callBack);
}
