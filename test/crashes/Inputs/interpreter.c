// Calls one of the functions of ../frame_pointers.S, which calls back.
#include <string.h>
#include <sys/mman.h>

typedef void Code(void (*callback)(void), void (*pops)(void));
extern char generated[], generated_end[];
Code obscure, frameless, handler;
void pops(void);

void callback(void) { __builtin_trap(); }

__attribute__((noipa)) int enter(Code *code) {
  code(callback, pops);
  return 1;
}

__attribute__((optimize("no-omit-frame-pointer"), noipa)) int outer(void) {
  return enter(frameless) + 1;
}

int main(int argc, char **argv) {
  void *page =
      mmap(0, 1 << 16, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, generated, generated_end - generated);
  if (strcmp(argv[1], "stale") == 0)
    return outer() + 1;
  if (strcmp(argv[1], "generated") == 0)
    return enter((Code *)page) + 1;
  return enter(strcmp(argv[1], "file") == 0 ? obscure : handler) + 1;
}
