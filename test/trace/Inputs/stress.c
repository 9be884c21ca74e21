// Threads take backtraces through libraries that others load and unload, under a rain of signals.
// One more starts from contexts that point into whatever library was last seen.
#define _GNU_SOURCE
#include "chain.h"
#include <clew/trace.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <ucontext.h>
#include <unistd.h>

typedef void Callback(uintptr_t returnAddress);
enum { Loaders = 3, Rounds = 1000 };

static char **paths;
static atomic_int running = Loaders, signals, reuses;
static _Atomic(void *) lastInLibrary;
static __thread uintptr_t outerReturn;
static __thread char *current;
static _Atomic(char *) lastPath;

static OPAQUE void look(uintptr_t returnAddress) {
  for (int i = 0; i < 3; ++i) {
    void *frames[Capacity];
    EXPECT(clew_backtrace(frames, Capacity) >= 4);
    EXPECT(frames[1] == __builtin_return_address(0));
    EXPECT((uintptr_t)frames[2] == returnAddress && (uintptr_t)frames[3] == outerReturn);
    const int isOther = atomic_exchange(&lastPath, current) != current;
    reuses += atomic_exchange(&lastInLibrary, frames[1]) == frames[1] && isOther;
  }
}

// The loader has a lock of its own, but ThreadSanitizer cannot see it. No backtrace holds this.
static pthread_mutex_t loader = PTHREAD_MUTEX_INITIALIZER;

static OPAQUE void visit(char *path) {
  outerReturn = (uintptr_t)__builtin_return_address(0);
  pthread_mutex_lock(&loader);
  void *library = dlopen(current = path, RTLD_NOW);
  EXPECT(library);
  int (*enter)(Callback *) = (int (*)(Callback *))dlsym(library, "enter");
  pthread_mutex_unlock(&loader);
  enter(look);
  pthread_mutex_lock(&loader);
  EXPECT(dlclose(library) == 0);
  pthread_mutex_unlock(&loader);
}

static void *load(void *first) {
  for (intptr_t i = 0; i < Rounds || !reuses || !signals; ++i)
    visit(paths[(i + (intptr_t)first) % 4]);
  --running;
  return NULL;
}

static void *haunt(void *unused) {
  ucontext_t context = {0};
  void *stack[Capacity * 4], *frames[Capacity];
  while (running) {
    for (int i = 0; i < Capacity * 4; ++i)
      stack[i] = lastInLibrary;
    context.uc_mcontext.gregs[REG_RIP] = (greg_t)stack[0];
    context.uc_mcontext.gregs[REG_RSP] = (greg_t)stack;
    EXPECT(clew_backtrace_from(&context, frames, 4) >= 1);
  }
  return unused;
}

static void onSignal(int number, siginfo_t *info, void *context) {
  void *frames[Capacity];
  if (clew_backtrace_from(context, frames, Capacity) < 1 || clew_backtrace(frames, Capacity) < 1)
    _exit(3);
  ++signals;
}

int main(int argc, char **argv) {
  EXPECT(argc == 5 && clew_trace_init() == 0);
  paths = argv + 1;
  sigaction(SIGUSR1,
            &(struct sigaction){.sa_sigaction = onSignal, .sa_flags = SA_SIGINFO | SA_RESTART}, 0);
  pthread_t threads[Loaders + 1];
  for (intptr_t i = 0; i <= Loaders; ++i)
    EXPECT(pthread_create(&threads[i], NULL, i < Loaders ? load : haunt, (void *)i) == 0);
  for (int i = 0; running; ++i) {
    pthread_kill(threads[i % (Loaders + 1)], SIGUSR1);
    usleep(50);
  }
  for (int i = 0; i <= Loaders; ++i)
    pthread_join(threads[i], NULL);
  printf("clean: %d signals, %d addresses taken over\n", signals, reuses);
}
