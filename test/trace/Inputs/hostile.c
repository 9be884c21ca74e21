// Stacks that are broken or unusual. No backtrace may fault, or report what is not proved.
#define _GNU_SOURCE
#include "chain.h"
#include <clew/trace.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

static void *truth[Capacity], *frames[Capacity];
static int trueCount;

/// Overwrites the return address of one link while a backtrace is taken.
static OPAQUE void smash(void) {
  trueCount = clew_backtrace(truth, Capacity);
  EXPECT(isExact(truth + 1, trueCount - 1));
  static int data;
  const uintptr_t junk[] = {0, 0x41414141, -1, (uintptr_t)&data, (uintptr_t)chain};
  for (unsigned i = 0; i < sizeof junk / sizeof *junk; ++i) {
    volatile uintptr_t *slot = __builtin_frame_address(0);
    while (plain(*slot) != returns[5])
      ++slot;
    const uintptr_t saved = *slot;
    *slot = junk[i];
    const int count = clew_backtrace(frames, Capacity);
    *slot = saved;
    EXPECT(count == 4 && memcmp(frames + 1, truth + 1, 3 * sizeof *frames) == 0);
  }
}

static uintptr_t randomWord(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005 + 1442695040888963407;
  return (uintptr_t)(state >> 16 ^ state << 40);
}

/// Contexts and stacks full of real return addresses, pointers to the edges of memory, and noise.
static void fuzz(void) {
  enum { Page = 65536, Words = Page / sizeof(uintptr_t) };
  char *pages = mmap(NULL, 3 * Page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  uintptr_t *stack = (uintptr_t *)(pages + Page);
  EXPECT(mprotect(stack, Page, PROT_READ | PROT_WRITE) == 0);
  int deepest = 0;
  for (int round = 0; round < 3000; ++round) {
    ucontext_t context;
    uintptr_t *fields = (uintptr_t *)&context, *top = stack + Words - 64;
    for (unsigned i = 0; i < 64 + sizeof context / sizeof *fields; ++i) {
      const uintptr_t choices[] = {(uintptr_t)truth[randomWord() % trueCount],
                                   (uintptr_t)(top + randomWord() % 72),
                                   (uintptr_t)chain + randomWord() % 1024,
                                   (uintptr_t)&context + randomWord() % (1 << 20), randomWord()};
      *(i < 64 ? top + i : fields + i - 64) = choices[randomWord() % 8 % 5];
    }
    const int count = clew_backtrace_from(&context, frames, Capacity);
    EXPECT(count >= 1);
    deepest = count > deepest ? count : deepest;
  }
  EXPECT(deepest >= 3);
}

static OPAQUE void expectExact(void) {
  for (int i = 0; i < 2; ++i) {
    const int count = clew_backtrace(frames, Capacity);
    EXPECT(isExact(frames + 1, count - 1));
  }
}

#ifdef __x86_64__
// A frame that hangs on a register that is no frame pointer, and that its callees reuse.
int onOddRegister(int);
__asm__(".text; .type onOddRegister, @function; onOddRegister: push %r12; mov %rsp, %r12\n"
        "and $-256, %rsp; call chain; mov %r12, %rsp; pop %r12; ret");

static OPAQUE void belowOddFrame(void) {
  action = expectExact;
  onOddRegister(1);
  EXPECT(frames[11] == __builtin_return_address(0));
}

static void startChain(void) { sink = chain(1); }

/// Each stack is smaller than the last, which is gone.
static void onCoroutines(void) {
  for (size_t size = 1 << 20; size >= 1 << 17; size /= 2) {
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_link = &caller;
    coroutine.uc_stack.ss_size = size;
    coroutine.uc_stack.ss_sp =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    makecontext(&coroutine, startChain, 0);
    swapcontext(&caller, &coroutine);
    munmap(coroutine.uc_stack.ss_sp, size);
  }
}
#endif

int main(void) {
  EXPECT(clew_backtrace(frames, Capacity) == 1 && clew_backtrace_from(NULL, frames, Capacity) == 0);
  EXPECT(clew_trace_init() == 0);
  action = smash;
  chain(1);
  fuzz();
#ifdef __x86_64__
  belowOddFrame();
  onCoroutines();
#endif
  puts("survived");
}
