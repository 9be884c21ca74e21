// Throws through destructors and the C library, and cancels a thread.
#include <cstdio>
#include <cstdlib>
#include <pthread.h>
#include <unistd.h>

struct Counted {
  int &count;
  ~Counted() { ++count; }
};

static int destroyed, cancelled, isEmulated;

__attribute__((noipa)) void descend(int depth) {
  const Counted counted{destroyed};
  int numbers[2] = {};
  if (depth == 0)
    qsort(numbers, 2, sizeof(int), [](const void *, const void *) -> int { throw 42; });
  else
    descend(depth - 1);
}

int main(int argc, char **) {
  isEmulated = argc > 1;
  pthread_t thread;
  pthread_create(
      &thread, nullptr,
      [](void *) -> void * {
        // QEMU enters a handler with the stack misaligned on x86-64, so no signal is used there.
        for (const Counted counted{cancelled};;)
          isEmulated ? pthread_testcancel() : (void)pause();
      },
      nullptr);
  pthread_cancel(thread);
  pthread_join(thread, nullptr);
  try {
    descend(2);
  } catch (int number) {
    std::printf("caught %d, %d destroyed, %d cancelled\n", number, destroyed, cancelled);
  }
}
