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

enum { Frames = 32, Batch = 512, Nanoseconds = 100000000 };
typedef int Unwinder(void **, int);
typedef long Nest(long (*)(void *), void *);
Nest nest;

struct Job {
  Unwinder *unwinder;
  Nest *nest;
  pthread_barrier_t *start;
  double rate;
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
  const double began = now();
  long traces = 0;
  for (; traces % Batch != 0 || now() - began < Nanoseconds; ++traces)
    if (job->unwinder(frames, Frames) != Frames)
      exit(3);
  job->rate = traces / (now() - began);
  if (memcmp(frames + 1, truth + 1, sizeof frames - sizeof *frames) != 0)
    exit(4);
  return 0;
}

static void *work(void *job) { return (void *)((struct Job *)job)->nest(measure, job); }

/// Traces in a nanosecond, with a thread on each of `count` cores for the same stretch of time.
static double rateOn(const int *cores, int count, struct Job job) {
  pthread_barrier_t start;
  pthread_barrier_init(job.start = &start, NULL, count);
  struct Job jobs[] = {job, job};
  pthread_t ids[2];
  for (int i = 0; i < count; ++i) {
    cpu_set_t own = {0};
    CPU_SET(cores[i], &own);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof own, &own);
    pthread_create(&ids[i], &attributes, work, &jobs[i]);
    pthread_attr_destroy(&attributes);
  }
  double rate = 0;
  for (int i = 0; i < count; ++i) {
    pthread_join(ids[i], NULL);
    rate += jobs[i].rate;
  }
  return rate;
}

/// The cores of a virtual machine differ in speed, so one thread's rate is the mean over both.
static void run(const char *name, struct Job job) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  int cores[2];
  for (int core = 0, found = 0; found < 2; ++core)
    if (core == CPU_SETSIZE)
      exit(5);
    else if (CPU_ISSET(core, &allowed))
      cores[found++] = core;
  const double one = (rateOn(cores, 1, job) + rateOn(cores + 1, 1, job)) / 2;
  printf("%s 1 %f\n%s 2 %f\n", name, 1 / one / Frames, name, 1 / rateOn(cores, 2, job) / Frames);
}

int main(int argc, char **argv) {
  // libunwind has a `backtrace` too.
  glibc = (Unwinder *)dlsym(dlopen("libc.so.6", RTLD_NOW), "backtrace");
  Nest *loaded = argc == 4 ? (Nest *)dlsym(dlopen(argv[1], RTLD_NOW), "nest") : NULL;
  if (!loaded || clew_trace_init() != 0)
    return 2;
  timer = strcmp(argv[3], "cpu") == 0 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
  for (int round = atoi(argv[2]); round > 0; --round) {
    run("clew program", (struct Job){clew_backtrace, nest});
    run("libunwind program", (struct Job){unw_backtrace, nest});
    run("glibc program", (struct Job){glibc, nest});
    run("clew dlopen", (struct Job){clew_backtrace, loaded});
    run("libunwind dlopen", (struct Job){unw_backtrace, loaded});
  }
}
