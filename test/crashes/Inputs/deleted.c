// Opens the library that the argument names, deletes its file, and crashes in a call from it.
#include "../../cpus/Inputs/report.h"
#include <dlfcn.h>
#include <unistd.h>

int *volatile nowhere;

KEEP static int crash(int n) {
  REPORT();
  return *nowhere + n;
}

int main(int argc, char **argv) {
  int (*outer)(int (*)(int), int) = dlsym(dlopen(argv[1], RTLD_NOW), "outer");
  unlink(argv[1]);
  return outer(crash, argc + 20) + 1;
}
