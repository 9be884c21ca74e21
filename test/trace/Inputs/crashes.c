// Crashes in the way that its argument names.
#define _GNU_SOURCE
#include <clew/trace.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OPAQUE __attribute__((noipa))

static int *volatile nowhere;
static volatile int sink;
static pthread_barrier_t together;

static inline __attribute__((always_inline)) void store(void) { *nowhere = 1; }

OPAQUE void fault(void) { store(); }

OPAQUE int recurse(int depth) { return sink >= 0 ? recurse(depth + 1) + sink : 0; }

OPAQUE void onAlarm(int number) {
  fault();
  sink = 0;
}

static void earlier(int number) { _exit(42); }

OPAQUE void *overflow(void *unused) {
  clew_install_crash_handler(2);
  sink = recurse(0);
  return unused;
}

OPAQUE void *race(void *unused) {
  pthread_barrier_wait(&together);
  fault();
  return unused;
}

int main(int argc, char **argv) {
  const char *how = argv[1];
  int ends[2] = {2, 2};
  pthread_t thread;
  if (strcmp(how, "earlier") == 0)
    signal(SIGSEGV, earlier);
  if (strcmp(how, "pipe") == 0 && (pipe(ends) != 0 || close(ends[0]) != 0))
    return 1;
  if (clew_install_crash_handler(-1) != -1 || clew_install_crash_handler(ends[1]) != 0)
    return 1;
  if (strcmp(how, "abort") == 0)
    abort();
  if (strcmp(how, "kill") == 0)
    return kill(getpid(), SIGSEGV);
  // As the kernel reports an imprecise abort, or a failed check of a memory tag: only once.
  if (strcmp(how, "late-bus") == 0 || strcmp(how, "late-tag") == 0) {
    siginfo_t info = {.si_signo = how[5] == 'b' ? SIGBUS : SIGSEGV,
                      .si_code = how[5] == 'b' ? BUS_OBJERR : 8};
    return syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), info.si_signo, &info);
  }
  if (strcmp(how, "handler") == 0 && signal(SIGALRM, onAlarm) != SIG_ERR)
    raise(SIGALRM);
  if (strcmp(how, "overflow") == 0 && pthread_create(&thread, NULL, overflow, NULL) == 0)
    pthread_join(thread, NULL);
  if (strcmp(how, "race") == 0 && pthread_barrier_init(&together, NULL, 2) == 0 &&
      pthread_create(&thread, NULL, race, NULL) == 0)
    race(NULL);
  fault();
  return 1;
}
