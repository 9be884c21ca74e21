// A timer interrupts calls into the C library and the vDSO. Each stack must lead back to `main`.
#define _GNU_SOURCE
#include "chain.h"
#include <clew/trace.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static volatile int samples, misses, inVdso, isWorking;

static void onTimer(int number, siginfo_t *info, void *context) {
  void *frames[Capacity];
  const int count = clew_backtrace_from(context, frames, Capacity);
  if (!isWorking)
    return;
  int first = 0;
  while (first < count && linkAt(frames[first]) < 0)
    ++first;
  misses += !isExact(frames + first, count - first);
  inVdso += (uintptr_t)frames[0] - getauxval(AT_SYSINFO_EHDR) < 0x4000;
  ++samples;
}

static int compare(const void *a, const void *b) { return strcmp(a, b); }

static OPAQUE void work(void) {
  for (isWorking = 1; samples < 2000 || inVdso < 50;) {
    char words[8][32];
    struct timespec now;
    for (int i = 0; i < 8; ++i) {
      clock_gettime(CLOCK_MONOTONIC, &now);
      snprintf(words[i], sizeof *words, "%ld", now.tv_nsec % 997);
    }
    qsort(words, 8, sizeof *words, compare);
    sink = getppid();
  }
  isWorking = 0;
}

int main(void) {
  EXPECT(clew_trace_init() == 0);
  sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = onTimer, .sa_flags = SA_SIGINFO}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  action = work;
  chain(1);
  printf("%d wrong\n", misses);
}
