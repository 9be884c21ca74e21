volatile int a;
#define SAME_CODE(n) n = ((((n ^ 11) * 5 | 22) * 9 ^ 33) * 17 & 0x7ff) * 3 - 44

__attribute__((noinline)) int first(int n) {
  SAME_CODE(n);
  return n + a;
}

__attribute__((noinline)) int second(int n) {
  SAME_CODE(n);
  return first(n) + first(n + 1) + n;
}

__attribute__((noinline)) int third(int n) {
  SAME_CODE(n);
  return second(n) * n;
}

int main(int argc, char **argv) { return third(argc) == 0; }
