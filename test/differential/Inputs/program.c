// An ordinary program, as C or as C++. With BARE_METAL it needs no operating system.
#include "parts.h"

#ifndef BARE_METAL
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

int table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
int watched;

int leaf(int count, double scale) {
  int scaled = (int)(count * scale);
  return scaled + table[count & 7];
}

static int middle(int count) {
  int first = relay(leaf, count);
  int second = leaf(first, 1.5);
  return first + second;
}

#ifdef __cplusplus
struct Left {
  virtual ~Left() {}
  int left = 1;
};
struct Right {
  virtual int area(int side) = 0;
};
struct Both : Left, Right {
  int area(int side) override;
};
int Both::area(int side) {
  if (side > 2)
    throw side;
  return side * left;
}

int shapes(int side) {
  Both both;
  Right *right = &both;
  try { return right->area(side); }
  catch(int thrown) { return thrown; }
}
#endif

#ifndef BARE_METAL
void *inThread(void *argument) { return argument; }
int afterClosing(int result) { return result; }
int inParent(int status) { return status; }

static int useSystem(const char *name) {
  size_t length = strlen(name); // steps
  pthread_t thread;
  pthread_create(&thread, NULL, inThread, NULL);
  pthread_join(thread, NULL);

  for (int round = 0; round < 2; ++round) {
    void *plugin = dlopen("./libplugin.so", RTLD_NOW);
    int result = ((int (*)(int))dlsym(plugin, "enter"))((int)length);
    dlclose(plugin);
    afterClosing(result);
  }

  int status = 0;
#ifdef FORKS
  if (fork() == 0)
    _exit(3);
  wait(&status);
#endif
  return inParent(status);
}
#endif

int main(void) {
  watched = middle(2);
#ifdef __cplusplus
  watched += shapes(3);
#endif
#ifndef BARE_METAL
  useSystem("name");
#endif
  return 0;
}

#ifdef BARE_METAL
void Reset_Handler(void) {
  main();
  for (;;) {
  }
}
__attribute__((section(".vectors"), used)) void *const vectors[16] = {(void *)0x20004000,
                                                                      (void *)Reset_Handler};
#endif
