#include "safe_memory.h"

#include "table.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#ifdef __GLIBC__
extern void *__libc_stack_end; // NOLINT(readability-identifier-naming)
// In the other models, a thread's first use may allocate. musl's never does, and it refuses this
// model in a library that is loaded late.
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#else
#include <sys/auxv.h>
#define THREAD_LOCAL __thread
#endif

enum {
  /// FUTEX_CMP_REQUEUE_PRIVATE. A musl toolchain may have no kernel headers.
  FutexCompareAndRequeue = 4 | 128,
  /// How far below the known part of a thread's stack an address may be, and still be tried.
  MaxStackGap = 64 << 20,
  /// How much of any other stack that is in use is read directly.
  MaxOtherStack = 256 << 10,
};

/// A thread's own stack lasts as long as it does, so what is learnt of it stays true. Signal
/// handlers share this with the code that they interrupt.
static THREAD_LOCAL volatile struct {
  /// Zero until `high` is set.
  uintptr_t low;
  uintptr_t high;
  /// A page below the stack that cannot be read.
  uintptr_t floor;
} own;

static uintptr_t mainStackTop;

static uintptr_t pageOf(uintptr_t address) { return address & ~(uintptr_t)(ClewPageSize - 1); }

/// For emulators, sandboxes and small kernels, which lack process_vm_readv.
static bool copyThroughPipe(void *to, const void *from, size_t size) {
  int ends[2];
  if (syscall(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK) != 0)
    return false;
  const bool isCopied = syscall(SYS_write, ends[1], from, size) == (long)size &&
                        syscall(SYS_read, ends[0], to, size) == (long)size;
  syscall(SYS_close, ends[0]);
  syscall(SYS_close, ends[1]);
  return isCopied;
}

bool clewCopy(void *to, const void *from, size_t size) {
  const int saved = errno;
  const struct iovec local = {to, size};
  const struct iovec remote = {(void *)from, size};
  const long copied =
      syscall(SYS_process_vm_readv, syscall(SYS_gettid), &local, 1L, &remote, 1L, 0L);
  const bool isCopied =
      copied < 0 && errno != EFAULT ? copyThroughPipe(to, from, size) : copied == (long)size;
  errno = saved;
  return isCopied;
}

/// Zero if the word is `value`, EAGAIN if it is not, and another error if it cannot be read.
static int compareWord(uintptr_t address, uint32_t value) {
  // Asked to wake and move no waiters, the kernel only compares.
  const int saved = errno;
  uint32_t unused = 0;
  const long result =
      syscall(SYS_futex, address, (long)FutexCompareAndRequeue, 0L, 0L, &unused, (long)value);
  const int error = result < 0 ? errno : 0;
  errno = saved;
  return error;
}

bool clewWordIs(uintptr_t address, uint32_t value) { return compareWord(address, value) == 0; }

bool clewHashIs(uintptr_t address, size_t size, uint64_t hash) {
  uint64_t actual = CLEW_HASH_SEED;
  uint8_t buffer[512];
  for (size_t done = 0; done < size; done += sizeof buffer) {
    const size_t part = size - done < sizeof buffer ? size - done : sizeof buffer;
    if (!clewCopy(buffer, (const void *)(address + done), part))
      return false;
    actual = clewHash(actual, buffer, part);
  }
  return actual == hash;
}

/// The first page from `page` on that cannot be read, or else `end`.
static uintptr_t firstHole(uintptr_t page, uintptr_t end) {
  for (; page < end; page += ClewPageSize) {
    const int error = compareWord(page, 0);
    if (error != 0 && error != EAGAIN)
      break;
  }
  return page;
}

void clewInitStacks(void) {
#ifdef __GLIBC__
  const uintptr_t top = (uintptr_t)__libc_stack_end;
#else
  const uintptr_t top = getauxval(AT_RANDOM);
#endif
  __atomic_store_n(&mainStackTop, top, __ATOMIC_RELAXED);
}

struct ClewStack clewOwnStack(void) {
  if (own.low == 0) {
    // Each C library keeps a new thread's descriptor just above its stack.
    const uintptr_t top = syscall(SYS_gettid) == syscall(SYS_getpid)
                              ? __atomic_load_n(&mainStackTop, __ATOMIC_RELAXED)
                              : (uintptr_t)pthread_self();
    if (top == 0)
      return (struct ClewStack){0, 0};
    own.high = pageOf(top) + ClewPageSize;
    own.low = pageOf(top);
  }
  const uintptr_t low = own.low;
  return (struct ClewStack){low, own.high - low};
}

static bool reachOwnStack(struct ClewStack *stack, uintptr_t page) {
  const uintptr_t low = clewOwnStack().start;
  if (page < low && low - page <= MaxStackGap && page > own.floor) {
    const uintptr_t hole = firstHole(page, low);
    if (hole == low)
      own.low = page;
    else if (hole != page)
      own.floor = hole;
  }
  const struct ClewStack known = clewOwnStack();
  if (page - known.start >= known.size)
    return false;
  *stack = known;
  return true;
}

/// An alternate stack or a coroutine's may be freed after this backtrace, but not during it.
static bool reachCurrentStack(struct ClewStack *stack, uintptr_t page) {
  const uintptr_t current = pageOf((uintptr_t)__builtin_frame_address(0));
  if (page - current >= MaxOtherStack)
    return false;
  const uintptr_t known = stack->start == current ? stack->size : ClewPageSize;
  if (firstHole(current + known, page + ClewPageSize) <= page)
    return false;
  *stack = (struct ClewStack){current, page + ClewPageSize - current};
  return true;
}

CLEW_UNCHECKED bool clewReadBeyond(struct ClewStack *stack, uintptr_t address, uintptr_t *value) {
  if (!reachOwnStack(stack, pageOf(address)) && !reachCurrentStack(stack, pageOf(address)))
    return clewCopy(value, (const void *)address, sizeof *value);
  *value = *(const uintptr_t *)address;
  return true;
}
