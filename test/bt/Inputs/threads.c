// One thread waits while the other crashes in a callback from a shared library.
#include <pthread.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

int relay(int (*function)(int), int argument);

int *volatile nowhere;
volatile int isWaiting;

KEEP int spin(int n) {
  volatile int pad[30];
  for (pad[n] = 1; pad[n];)
    isWaiting = 1;
  return pad[1];
}

KEEP void *worker(void *argument) { return (char *)argument + spin(1); }

KEEP int crash(int n) { return *nowhere + n; }

KEEP int sized(int n) {
  volatile char buffer[n * 40];
  buffer[n] = 1;
  return relay(crash, n) + buffer[1];
}

int main(int argc, char **argv) {
  pthread_t thread;
  pthread_create(&thread, 0, worker, argv);
  while (!isWaiting)
    usleep(1000);
  return sized(argc) + 1;
}
