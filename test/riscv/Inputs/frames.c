// One function for each kind of frame.
#define KEEP __attribute__((noinline))

volatile int sink;

KEEP int leaf(int n) { return sink += n; }

KEEP int saves(int a, int b) {
  a += leaf(b);
  __asm__ volatile(".globl inside_saves; inside_saves:");
  return leaf(a) + a + b;
}

KEEP int large(int n) {
  volatile char room[9000];
  room[n] = 1;
  return leaf(n) + room[n];
}

KEEP int variable(int n) {
  volatile char room[n];
  room[0] = 1;
  return leaf(n) + room[0];
}

KEEP float floats(float a, float b) { return (float)leaf(1) * a + (float)leaf(2) * b; }

KEEP int choice(unsigned n) {
  switch (n) {
  case 0:
    return saves(1, 2) + 1;
  case 1:
    return large(3) + 2;
  case 2:
    return variable(4) + 3;
  case 3:
    return (int)floats(5, 6);
  case 4:
    return leaf(7);
  case 5:
    return leaf(8) - 1;
  default:
    return 0;
  }
}

#ifdef VECTORS
KEEP void vectors(void) {
  volatile __rvv_int32m2_t pair;
  __asm__ volatile(".globl inside_vectors; inside_vectors:" ::"m"(pair));
}
#endif

void entry(void) { sink = choice(sink); }

void *volatile keeps = choice;
