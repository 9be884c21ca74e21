// usage: timing LIBRARY ROUNDS wall|cpu
// Prints "UNWINDER PLACE THREADS NANOSECONDS", the time that a frame takes, for each round.
#define _GNU_SOURCE
#define UNW_LOCAL_ONLY
#include <clew/trace.h>
#include <dlfcn.h>
#include <libunwind.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { Frames = 32 };
typedef int Unwinder(void **, int);
typedef long Nest(long (*)(void *), void *);
Nest nest;

struct Job {
  Unwinder *unwinder;
  Nest *nest;
  long traces;
  pthread_barrier_t *start;
  double began, ended;
};

static clockid_t timer;
static Unwinder *glibc;

static double now(void) {
  struct timespec time;
  clock_gettime(timer, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static long measure(void *argument) {
  struct Job *job = argument;
  void *frames[Frames], *truth[Frames];
  if (glibc(truth, Frames) != Frames || job->unwinder(frames, Frames) != Frames)
    exit(3);
  pthread_barrier_wait(job->start);
  job->began = now();
  for (long i = job->traces; i > 0; --i)
    if (job->unwinder(frames, Frames) != Frames)
      exit(3);
  job->ended = now();
  if (memcmp(frames + 1, truth + 1, sizeof frames - sizeof *frames) != 0)
    exit(4);
  return 0;
}

static void *work(void *job) { return (void *)((struct Job *)job)->nest(measure, job); }

static void run(const char *name, struct Job job, int threads) {
  pthread_barrier_t start;
  pthread_barrier_init(job.start = &start, NULL, threads);
  struct Job jobs[] = {job, job};
  pthread_t ids[2];
  for (int i = 0; i < threads; ++i)
    pthread_create(&ids[i], NULL, work, &jobs[i]);
  for (int i = 0; i < threads; ++i)
    pthread_join(ids[i], NULL);
  const struct Job a = jobs[0], b = jobs[threads - 1];
  // Each thread has a CPU clock of its own.
  const double time = timer == CLOCK_MONOTONIC ? (a.ended > b.ended ? a.ended : b.ended) -
                                                     (a.began < b.began ? a.began : b.began)
                                               : (a.ended - a.began + b.ended - b.began) / 2;
  printf("%s %d %f\n", name, threads, time / job.traces / threads / Frames);
}

int main(int argc, char **argv) {
  // libunwind has a `backtrace` too.
  glibc = (Unwinder *)dlsym(dlopen("libc.so.6", RTLD_NOW), "backtrace");
  Nest *loaded = argc == 4 ? (Nest *)dlsym(dlopen(argv[1], RTLD_NOW), "nest") : NULL;
  if (!loaded || clew_trace_init() != 0)
    return 2;
  timer = strcmp(argv[3], "cpu") == 0 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
  for (int round = atoi(argv[2]); round > 0; --round)
    for (int threads = 1; threads <= 2; ++threads) {
      run("clew program", (struct Job){clew_backtrace, nest, 400000}, threads);
      run("libunwind program", (struct Job){unw_backtrace, nest, 200000}, threads);
      run("glibc program", (struct Job){glibc, nest, 5000}, threads);
      run("clew dlopen", (struct Job){clew_backtrace, loaded, 200000}, threads);
      run("libunwind dlopen", (struct Job){unw_backtrace, loaded, 200000}, threads);
    }
}
