// Every thread of a running process, which goes on afterwards.
//
// RUN: %cc -O2 -pthread %s -o %t && %erase-unwind %t
// RUN: %t %clew bt --pid > report && FileCheck %s < report
// CHECK:      Command: {{.*}} bt --pid
// CHECK:      Thread {{[0-9]+}} "running.c.tmp"
// CHECK:      main +
// CHECK:      Thread {{[0-9]+}} "spinner"
// CHECK-NEXT: #0 {{.*}} spin +
// CHECK-NEXT: #1 {{.*}} work +
// CHECK:      End: this is the first frame
// CHECK:      it went on
//
// RUN: not %clew bt --pid 4294967295 2>&1 | grep 'there is no such process'
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

volatile unsigned long rounds;

__attribute__((noipa)) int spin(void) {
  while (++rounds != 0) {
  }
  return 1;
}

void *work(void *unused) { return (char *)unused + spin(); }

int main(int argc, char **argv) {
  pthread_t thread;
  pthread_create(&thread, 0, work, 0);
  pthread_setname_np(thread, "spinner");
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  while (rounds == 0) {
  }
  char pid[16];
  snprintf(pid, sizeof pid, "%d", getpid());
  char *command[16] = {0};
  for (int i = 1; i < argc; ++i)
    command[i - 1] = argv[i];
  command[argc - 1] = pid;
  if (fork() == 0)
    execvp(command[0], command);
  int status = 0;
  wait(&status);
  for (const unsigned long before = rounds; rounds == before;) {
  }
  puts("it went on");
  return status != 0;
}
