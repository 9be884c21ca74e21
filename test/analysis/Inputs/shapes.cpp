// The shapes of code that compilers give frames to.
#include <alloca.h>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>

#define KEEP extern "C" __attribute__((noinline))

struct Pair {
  long values[8];
};
Pair (*volatile makePair)(int);
void (*volatile touch)(void *);

KEEP int dynamicFrame(int n) {
  alignas(128) char block[256];
  touch(block);
  for (int i = 0; i < n; ++i)
    touch(alloca(n));
  return block[n];
}

KEEP int largeFrame(int n) {
  char block[70000];
  if (n == 0)
    return 0;
  touch(block);
  return block[n];
}

KEEP int choose(int n) {
  switch (n) {
  case 0:
    return puts("a");
  case 1:
    return largeFrame(n) + 1;
  case 2:
    abort();
  case 3:
    return makePair(n).values[2];
  case 4:
    return dynamicFrame(3);
  case 6:
    return printf("%d %d", n, rand()) * 3;
  default:
    return 7;
  }
}

KEEP int interpret(const unsigned char *code) {
  static const void *const labels[] = {&&add, &&call, &&done};
  int total = 0;
  goto *labels[*code++];
add:
  total += *code;
  goto *labels[*code++];
call:
  total += choose(total);
  goto *labels[*code++];
done:
  return total;
}

KEEP double sum(int count, ...) {
  va_list list;
  va_start(list, count);
  double total = 0;
  while (count--)
    total += va_arg(list, double) * rand();
  va_end(list);
  return total;
}

int main(int argc, char **argv) {
  std::map<std::string, int> seen;
  try {
    if (seen[argv[0]]++ > choose(argc))
      throw std::runtime_error(std::string(argv[0]) + "!");
  } catch (const std::exception &error) {
    puts(error.what());
  }
  return interpret(reinterpret_cast<unsigned char *>(argv[0])) + sum(2, 1.0, 2.0);
}
