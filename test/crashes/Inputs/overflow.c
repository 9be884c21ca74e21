// Crashes at the end of a recursion as deep as the argument says.
#include "../../cpus/Inputs/report.h"
#include <stdlib.h>

int *volatile nowhere;
volatile int sink;

KEEP int descend(int depth) {
  sink = depth == 1 ? *nowhere : descend(depth - 1);
  return depth;
}

int main(int argc, char **argv) { return descend(atoi(argv[1])) + 1; }
