// Opens each library named, calls through its awkward(), and closes it again.

#include <dlfcn.h>

volatile int sink;

__attribute__((noinline)) int callback(int argument) { return sink = argument; }

int main(int count, char **names) {
  for (int i = 1; i < count; ++i) {
    void *library = dlopen(names[i], RTLD_NOW);
    int (*awkward)(int (*)(int), int) = dlsym(library, "awkward");
    awkward(callback, i);
    dlclose(library);
  }
  return 0;
}
