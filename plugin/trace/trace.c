// The public functions, apart from the crash handler.
#include "include/clew/trace.h"

#include "config.h"
#include "modules.h"
#include "walk.h"
#include <errno.h>
#include <pthread.h>

static int initError;

__attribute__((noinline)) CPU_ENTRY static int clewBacktrace(void **frames, int capacity) {
  if (!frames || capacity <= 0)
    return 0;
  struct ClewRegisters registers;
  cpuCapture(&registers);
  struct ClewTrace trace = {.frames = frames, .capacity = capacity, .count = -1};
  if (clewKnowsModules())
    clewWalk(&registers, &trace);
  if (trace.count > 0)
    return trace.count;
  // This much is known without a table.
  const uintptr_t caller = cpuStripSignature((uintptr_t)__builtin_return_address(0));
  frames[0] = (void *)(caller & ~(uintptr_t)CpuModeBit);
  return 1;
}

static void initialise(void) {
  const int saved = errno;
  clewInitStacks();
  initError = clewInitModules();
  // Binds what a backtrace calls in the C library, so that no handler has to enter the loader.
  void *frames[2];
  clewBacktrace(frames, 2);
  volatile pthread_t self = pthread_self();
  (void)self;
  errno = saved;
}

int clew_trace_init(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, initialise);
  if (initError == 0)
    return 0;
  errno = initError;
  return -1;
}

CPU_ENTRY static int clewBacktraceFrom(const void *context, void **frames, int capacity) {
  if (!context || !frames || capacity <= 0)
    return 0;
  struct ClewRegisters registers;
  clewReadContext(context, &registers);
  struct ClewTrace trace = {.frames = frames, .capacity = capacity};
  clewWalk(&registers, &trace);
  return trace.count;
}

// Aliases, because the public declarations cannot have CPU_ENTRY.
int clew_backtrace(void **frames, int capacity) __attribute__((alias("clewBacktrace")));
int clew_backtrace_from(const void *context, void **frames, int capacity)
    __attribute__((alias("clewBacktraceFrom")));
