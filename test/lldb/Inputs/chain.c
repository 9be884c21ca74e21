// main > outer > middle > leaf, for any CPU. Each holds its own values in callee-saved registers.

#if defined(__x86_64__)
#define KEPT "rbx"
#elif defined(__i386__)
#define KEPT "esi"
#elif defined(__arm__)
#define KEPT "r4"
#elif defined(__aarch64__)
#define KEPT "x19"
#elif defined(__riscv)
#define KEPT "s1"
#else
#define KEPT "$16"
#endif

// Keeps `value` in the register from here to the matching use.
#define KEEP(value)                                                                                \
  register long kept __asm__(KEPT) = (value);                                                      \
  __asm__ volatile("" : "+r"(kept))
#define USE() __asm__ volatile("" : : "r"(kept))

volatile int sink;

__attribute__((noinline)) int leaf(int count) {
  volatile char bytes[100];
  KEEP(0x1eaf);
  bytes[count] = 1;
#ifdef CRASH
  *(volatile int *)(long)sink = 0;
#endif
  USE();
  return bytes[count];
}

__attribute__((noinline)) int middle(int count) {
  volatile char *bytes = __builtin_alloca(count + sink);
  KEEP(0x1234);
  bytes[0] = 2;
  sink = leaf(count) - 1;
  USE();
  return bytes[0];
}

__attribute__((noinline)) int outer(int count) {
  volatile char bytes[3000];
  KEEP(0x5678);
  bytes[count] = 3;
  sink = middle(count) - 2;
  USE();
  return bytes[count];
}

int main(void) { return outer(sink + 9) - outer(sink + 9); }
