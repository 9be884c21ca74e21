// Crashes in a callback from a library. With an argument, a second thread waits.
#include <pthread.h>
#include <unistd.h>

int relay(int (*function)(int), int argument);

int *volatile nowhere;
volatile int isWaiting;

void *worker(void *argument) {
  for (isWaiting = 1;;)
    pause();
}

__attribute__((noipa)) int crash(int n) { return *nowhere + n; }
__attribute__((noipa)) int sized(int n) { return relay(crash, n) + 1; }

int main(int argc, char **argv) {
  pthread_t thread;
  if (argc > 1)
    for (pthread_create(&thread, 0, worker, 0); !isWaiting;)
      usleep(1000);
  return sized(argc) + 1;
}
