// Throws through destructors and the C library, and cancels a thread.
#include <cstdio>
#include <cstdlib>
#include <pthread.h>
#include <unistd.h>

struct Counted {
  int &count;
  ~Counted() { ++count; }
};

static int destroyed, cancelled;

__attribute__((noipa)) void descend(int depth) {
  const Counted counted{destroyed};
  int numbers[2] = {};
  if (depth == 0)
    qsort(numbers, 2, sizeof(int), [](const void *, const void *) -> int { throw 42; });
  else
    descend(depth - 1);
}

int main() {
  pthread_t thread;
  pthread_create(
      &thread, nullptr,
      [](void *) -> void * {
        for (const Counted counted{cancelled};;)
          pause();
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
