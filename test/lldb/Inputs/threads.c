// The main thread and a second one both wait below awkward().

#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

int awkward(int (*function)(int), int argument);

static pthread_barrier_t barrier;

__attribute__((noinline)) void ready(void) {
  puts("ready");
  fflush(stdout);
}

__attribute__((noinline)) int waitThere(int isMain) {
  pthread_barrier_wait(&barrier);
  if (isMain)
    ready();
  return (int)sleep(100) + 1;
}

void *worker(void *unused) { return (char *)unused + awkward(waitThere, 0); }

int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  pthread_t thread;
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_create(&thread, NULL, worker, NULL);
  return awkward(waitThere, 1) + 1;
}
