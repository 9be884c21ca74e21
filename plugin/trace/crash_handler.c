// Catches fatal signals on an alternate stack, writes the record, and passes each signal on.
#include "config.h"
#include "cpu.h"
#include "crash_record.h"
#include "include/clew/trace.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  /// The kernel's frame takes up to 12 KiB with wide vector registers, and an earlier handler may
  /// come to run here too.
  StackSize = 64 << 10,
  /// A whole number of pages everywhere.
  GuardSize = 64 << 10,
  TurnMilliseconds = 10,
  MaxTurns = 300,
};

static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
enum { SignalCount = sizeof signals / sizeof *signals };

static struct sigaction earlier[SignalCount];
static int recordFd;
static int isWriting;
static pthread_key_t stackKey;
static int setUpError;

/// Whether the instruction will raise the signal again once the handler returns. Other causes may
/// be reported late, as an imprecise abort or a failed check of a memory tag is.
static bool recurs(const siginfo_t *info) {
  const int code = info->si_code;
  return (info->si_signo == SIGSEGV && (code == SEGV_MAPERR || code == SEGV_ACCERR)) ||
         (info->si_signo == SIGBUS && (code == BUS_ADRALN || code == BUS_ADRERR));
}

/// It arrives when the handler returns, with its cause and address as they were.
static void sendAgain(siginfo_t *info) {
  if (syscall(SYS_rt_tgsigqueueinfo, syscall(SYS_getpid), syscall(SYS_gettid), (long)info->si_signo,
              info) != 0)
    raise(info->si_signo);
}

CPU_ENTRY static void handle(int number, siginfo_t *info, void *context) {
  const int saved = errno;
  // A second thread that crashes must not end the process under the first, nor wait for ever.
  for (int turn = 0; turn < MaxTurns && !__sync_bool_compare_and_swap(&isWriting, 0, 1); ++turn)
    poll(NULL, 0, TurnMilliseconds);
  // With no reader, the process should still die of its own signal.
  if (clewWriteCrashRecord(__atomic_load_n(&recordFd, __ATOMIC_RELAXED), info, context) == EPIPE)
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGPIPE);
  for (unsigned i = 0; i < SignalCount; ++i) {
    if (signals[i] != number)
      continue;
    // The kernel does not let a process ignore a fault.
    if (earlier[i].sa_handler == SIG_IGN && info->si_code > 0)
      earlier[i].sa_handler = SIG_DFL;
    sigaction(number, &earlier[i], NULL);
    // If the process is about to end, another record would only be cut short.
    if (earlier[i].sa_handler != SIG_DFL)
      __atomic_store_n(&isWriting, 0, __ATOMIC_RELEASE);
  }
  if (!recurs(info))
    sendAgain(info);
  errno = saved;
}

static void freeStack(void *mapping) {
  stack_t current;
  const stack_t none = {.ss_flags = SS_DISABLE};
  if (sigaltstack(NULL, &current) == 0 &&
      (current.ss_sp != (char *)mapping + GuardSize || sigaltstack(&none, NULL) == 0))
    munmap(mapping, GuardSize + StackSize);
}

static int giveThreadStack(void) {
  stack_t stack;
  if (sigaltstack(NULL, &stack) != 0)
    return -1;
  if (!(stack.ss_flags & SS_DISABLE) && stack.ss_size >= StackSize / 2)
    return 0;
  char *mapping = pthread_getspecific(stackKey);
  if (!mapping) {
    mapping = mmap(NULL, GuardSize + StackSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
      return -1;
    pthread_setspecific(stackKey, mapping);
  }
  stack = (stack_t){.ss_sp = mapping + GuardSize, .ss_size = StackSize};
  return mprotect(stack.ss_sp, StackSize, PROT_READ | PROT_WRITE) ? -1 : sigaltstack(&stack, NULL);
}

static void setUp(void) {
  setUpError = pthread_key_create(&stackKey, freeStack);
  struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigfillset(&action.sa_mask);
  for (unsigned i = 0; i < SignalCount && setUpError == 0; ++i)
    if (sigaction(signals[i], &action, &earlier[i]) != 0)
      setUpError = errno;
}

int clew_install_crash_handler(int fd) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (fcntl(fd, F_GETFD) < 0 || clew_trace_init() != 0)
    return -1;
  __atomic_store_n(&recordFd, fd, __ATOMIC_RELAXED);
  pthread_once(&once, setUp);
  if (setUpError == 0)
    return giveThreadStack();
  errno = setUpError;
  return -1;
}
