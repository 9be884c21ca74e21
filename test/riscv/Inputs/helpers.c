volatile int a, b, c, d;

__attribute__((noinline)) int first(int n) {
  a = 11, b = 22, c = 33, d = 44;
  return n + a;
}

__attribute__((noinline)) int second(int n) {
  a = 11, b = 22, c = 33, d = 44;
  return first(n) + first(n + 1) + n;
}

__attribute__((noinline)) int third(int n) {
  a = 11, b = 22, c = 33, d = 44;
  return second(n) * n;
}

int main(int argc, char **argv) { return third(argc) == 0; }
