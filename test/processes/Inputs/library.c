// The stack is pause < inner < api < caller < main. PAD makes another build of the same size.
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

volatile int sink;

__attribute__((noipa)) static int inner(int index) {
  volatile char bytes[PAD];
  bytes[index] = 1;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  puts("ready");
  fflush(stdout);
  pause();
  return bytes[1];
}

int api(int index) {
  volatile char bytes[24];
  bytes[index] = 1;
  sink = inner(index);
  return bytes[2];
}
