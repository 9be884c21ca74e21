// Crashes in main > caller > awkward > callback.

int awkward(int (*function)(int), int argument);

#ifndef ARGUMENT
#define ARGUMENT 42
#endif

__thread int perThread = 7;
int *volatile nowhere;

__attribute__((noinline)) int callback(int argument) { return *nowhere + argument; }

__attribute__((noinline)) int caller(int argument) {
  volatile int local = argument + 1;
  return awkward(callback, argument) + local;
}

int main(void) { return caller(ARGUMENT) + perThread; }
