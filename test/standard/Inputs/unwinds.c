// Checks the platform's own unwinder: from a call, and from a timer's signal at any instruction.
#define _GNU_SOURCE
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unwind.h>

#define KEEP __attribute__((noipa))

static unsigned long inMain;
static volatile int samples, whole, isSampling, sink;

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *isFound) {
  *(int *)isFound |= (_Unwind_GetIP(context) | 1) == inMain;
  return *(int *)isFound ? _URC_END_OF_STACK : _URC_NO_REASON;
}

#ifdef __x86_64__
// QEMU enters a handler with the stack misaligned.
__attribute__((force_align_arg_pointer))
#endif
static void sample(int signal) {
  int isFound = 0;
  if (!isSampling)
    return;
  _Unwind_Backtrace(visit, &isFound);
  ++samples;
  whole += isFound;
}

KEEP static int traced(void) {
  void *frames[16];
  int isFound = 0;
  for (int count = backtrace(frames, 16); count-- > 0;)
    isFound |= ((unsigned long)frames[count] | 1) == inMain;
  return isFound;
}

KEEP static int compare(const void *left, const void *right) {
  volatile char room[sink % 8 + 20];
  room[0] = 1;
  return *(const int *)left - *(const int *)right + room[0] - 1;
}

KEEP static int run(void) {
  inMain = (unsigned long)__builtin_extract_return_addr(__builtin_return_address(0)) | 1;
  printf("backtrace: %s\n", traced() ? "whole" : "short");
  signal(SIGALRM, sample);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, 0);
  for (isSampling = 1; samples < 500;) {
    int numbers[] = {5, 3, 8, 1, 9, 2, 7};
    qsort(numbers, 7, sizeof(int), compare);
    sink += numbers[0];
  }
  isSampling = 0;
  printf("signals: %d short\n", samples - whole);
  return 1;
}

int main(void) { return run() - 1; }
