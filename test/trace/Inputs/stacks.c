// Takes backtraces in every way, and compares them with the truth. With an argument, it crashes.
#define _GNU_SOURCE
#include "chain.h"
#include <clew/trace.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static void *frames[Capacity], *fromContext[Capacity];
static int count, contextCount;
static sigjmp_buf recovery;
static int *volatile nowhere;

static OPAQUE void traceHere(void) {
  errno = 1234;
  count = clew_backtrace(frames, Capacity);
  EXPECT(errno == 1234);
  EXPECT(count > 1 && (uintptr_t)frames[1] == plain(__builtin_return_address(0)));
  EXPECT((uintptr_t)frames[0] - plain(traceHere) < 200);
  void *few[4] = {0};
  EXPECT(clew_backtrace(few, 0) == 0 && clew_backtrace(few, -1) == 0 && !few[0]);
  EXPECT(clew_backtrace(few, 3) == 3 && few[2] == frames[2] && !few[3]);
}

static void *fromCall(void *unused) {
  action = traceHere;
  // Cold, then from the cache.
  for (int i = 0; i < 3; ++i) {
    chain(1);
    EXPECT(isExact(frames + 1, count - 1));
  }
  return unused;
}

static void onFault(int number, siginfo_t *info, void *context) {
  count = clew_backtrace(frames, Capacity);
  contextCount = clew_backtrace_from(context, fromContext, Capacity);
  siglongjmp(recovery, 1);
}

static void onPlainFault(int number) {
  count = clew_backtrace(frames, Capacity);
  siglongjmp(recovery, 1);
}

static OPAQUE void fault(void) { *nowhere = 1; }

static OPAQUE void callNull(void) {
  ((void (*)(void))nowhere)();
  sink = 0;
}

static OPAQUE void callWild(void) {
  ((void (*)(void))(nowhere + 0x800))();
  sink = 0;
}

static void crashIn(void (*function)(void), struct sigaction handling) {
  sigaction(SIGSEGV, &handling, NULL);
  action = function;
  if (!sigsetjmp(recovery, 1))
    chain(1);
}

static void fromHandlers(void) {
  static char alternate[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
  const struct sigaction withInfo = {.sa_sigaction = onFault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (int i = 0; i < 2; ++i) {
    crashIn(fault, withInfo);
    EXPECT((uintptr_t)fromContext[0] - plain(fault) < 64);
    EXPECT(isExact(fromContext + 1, contextCount - 1));
    // The handler and the trampoline come first.
    EXPECT(count == contextCount + 2);
    EXPECT(memcmp(frames + 2, fromContext, contextCount * sizeof *frames) == 0);

    crashIn(fault, (struct sigaction){.sa_handler = onPlainFault});
    EXPECT(frames[2] == fromContext[0] && isExact(frames + 3, count - 3));

    crashIn(callNull, withInfo);
    EXPECT(!fromContext[0] && isExact(fromContext + 2, contextCount - 2));
    crashIn(callWild, withInfo);
    EXPECT(fromContext[0] == nowhere + 0x800 && isExact(fromContext + 2, contextCount - 2));
  }
}

enum { Samples = 800 };
static volatile int samples, misses, rounds;
static void *volatile firstMiss;
static void *seen[Samples];
static volatile int isInChain;
extern const char __start_driver[], __stop_driver[];

static inline __attribute__((always_inline)) void sample(void *context) {
  void *inner[Capacity], *outer[Capacity];
  const int size = clew_backtrace_from(context, inner, Capacity);
  const char *pc = inner[0];
  if (!isInChain || samples == Samples || (pc >= __start_driver && pc < __stop_driver))
    return;
  // The chain also runs stubs and the compiler's helpers. A stub may be on the way into it.
  int first = 0;
  while (first < 2 && first < size && linkAt(inner[first]) < 0)
    ++first;
  const int isEntering = first > 0 && size > 1 && (uintptr_t)inner[1] == returns[0];
  const int isRight = (isEntering || isExact(inner + first, size - first)) &&
                      clew_backtrace(outer, Capacity) == size + 2 &&
                      memcmp(outer + 2, inner, size * sizeof *inner) == 0;
  if (!isRight && misses++ == 0)
    firstMiss = inner[0];
  seen[samples++] = inner[0];
}

/// Set afresh each time, since an emulated handler may take longer than any period.
static void setTimer(int microseconds) {
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
}

static void onTimer(int number, siginfo_t *info, void *context) {
  sample(context);
  // On a slow machine, wait longer until the program gets somewhere.
  static int lastRounds, stalls;
  stalls = rounds == lastRounds && stalls < 1000 ? stalls + 1 : stalls / 2;
  lastRounds = rounds;
  setTimer(samples < Samples ? 100 + (20 * stalls) : 0);
  sink = 0;
}

static OPAQUE __attribute__((section("driver"))) void drive(int isTimed) {
  isInChain = isTimed;
  // The test is of a volatile, or GCC would copy the call, and `returns` would be stale after it.
  do {
    chain(1);
    ++rounds;
  } while (isInChain && samples < Samples);
  isInChain = 0;
}

static void fromTimer(void) {
  action = NULL;
  drive(0);
  sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = onTimer, .sa_flags = SA_SIGINFO}, NULL);
  setTimer(150);
  drive(1);
  int distinct = 0;
  for (int i = 0; i < Samples; ++i) {
    int j = 0;
    while (seen[j] != seen[i])
      ++j;
    distinct += i == j;
  }
  printf("timer: %d wrong, at %d instructions\n", misses, distinct);
  if (misses)
    printf("the first at chain%+ld\n", (long)((uintptr_t)firstMiss - plain(chain)));
}

int main(int argc, char **argv) {
  if (argc > 1) {
    EXPECT(clew_install_crash_handler(STDERR_FILENO) == 0);
    action = fault;
    return chain(1) + 1;
  }
  EXPECT(clew_trace_init() == 0 && clew_trace_init() == 0);
  fromCall(NULL);
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 20);
  EXPECT(pthread_create(&thread, &attributes, fromCall, NULL) == 0);
  pthread_join(thread, NULL);
  puts("call: exact");
  fromHandlers();
  puts("handler: exact");
  fromTimer();
}
