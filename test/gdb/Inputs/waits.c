// Prints its process ID from main > outer > inner, and waits there.

#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

__attribute__((noipa)) int inner(int pid) {
  volatile char bytes[500] = {1};
  char line[16];
  write(1, line, snprintf(line, sizeof line, "%d\n", pid));
  return pause() + bytes[0];
}

__attribute__((noipa)) int outer(int pid) {
  volatile char bytes[3000] = {1};
  return inner(pid) + bytes[0];
}

int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  return outer(getpid()) + 1;
}
