// Crashes with a stack that has an end short of `main`. The argument says which:
//   thread    the crash is in a second thread
//   smashed   a caller's return address is overwritten
//   returned  a function has returned to such an address
#include "../../cpus/Inputs/report.h"
#include <pthread.h>
#include <string.h>

int *volatile nowhere;
volatile int isFatal = 1;

KEEP int fill(volatile char *buffer, int size) {
  while (size-- > 0)
    buffer[size] = 0x44;
  return isFatal ? *nowhere : 0;
}

KEEP int victim(int size) {
  volatile char buffer[16];
  return fill(buffer, size) + buffer[0];
}

KEEP int middle(int size) {
  volatile char room[512];
  return victim(size) + room[0];
}

static void *worker(void *unused) { return (char *)unused + middle(1); }

int main(int argc, char **argv) {
  pthread_t thread;
  if (strcmp(argv[1], "thread") == 0 && pthread_create(&thread, NULL, worker, NULL) == 0)
    pthread_join(thread, NULL);
  isFatal = strcmp(argv[1], "smashed") == 0;
  return middle(128) + 1;
}
