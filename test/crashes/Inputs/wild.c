// Calls through a bad pointer, and prints the stack that leads there. The argument says which:
//   null, unmapped, data   where it points
//   handled                it is unmapped, and the handler of the fault aborts
#include "../../cpus/Inputs/report.h"
#include <signal.h>
#include <stdlib.h>
#include <string.h>

int (*volatile pointer)(int);

static void handler(int number) {
  REPORT();
  abort();
}

KEEP static int dispatch(int n) {
  volatile int pad[20];
  REPORT();
  pad[n] = pointer(n);
  return pad[1];
}

KEEP static int outer(int n) {
  REPORT();
  return dispatch(n) * 3;
}

int main(int argc, char **argv) {
  if (strcmp(argv[1], "data") == 0)
    pointer = (int (*)(int))calloc(1, 64);
  else if (strcmp(argv[1], "null") != 0)
    pointer = (int (*)(int))0x1230;
  if (strcmp(argv[1], "handled") == 0)
    signal(SIGSEGV, handler);
  return outer(argc) + 1;
}
