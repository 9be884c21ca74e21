// A little of everything that the analysis reads: a table, a large frame, calls of each kind.
int imported(int);
__attribute__((noreturn)) void abort(void);
int (*hook)(int) = imported;

__attribute__((noinline)) static int local(int size) {
  char *buffer = __builtin_alloca(size);
  return imported((int)(__INTPTR_TYPE__)buffer) + 1;
}

int exported(int kind, int other) {
  volatile char large[600];
  large[other] = 1;
  switch (kind) {
  case 0:
    return local(other) * other;
  case 1:
    return hook(other) + kind;
  case 2:
    abort();
  case 3:
    return imported(3) - large[5];
  case 4:
    return imported(other) ^ 9;
  case 5:
    return local(7);
  default:
    return 0;
  }
}
