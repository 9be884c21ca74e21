// Fails an assertion at the end of a chain of every calling convention, while another thread waits.
#include "dump.h"

IMPORT int relay(int(__stdcall *callback)(int, int), int value);
#ifdef _M_IX86
extern "C" int throughHabits(int (*callback)(int), int value);
#else
#define throughHabits(callback, value) callback(value)
#endif

volatile int sink;
volatile bool isWaiting;

NOINLINE void assertionFailed(const char *text, int line) {
  if (mode() == 'R')
    RaiseException(0xe0000001, 0, 0, nullptr);
  __debugbreak();
  sink = line + *text;
}

NOINLINE int __fastcall check(int low, int high, int value, int extra) {
  if (value < low || value > high)
    assertionFailed("in range", __LINE__);
  return sink + extra;
}

struct Shape {
  virtual int scale(int x, int y, int z);
  virtual int area(int unit);
};
NOINLINE int Shape::scale(int x, int y, int z) { return x * y + z; }
NOINLINE int Shape::area(int unit) {
  volatile int kept = unit + 5;
  return check(sink, sink + 1, kept, unit) + kept;
}
Shape shape;
Shape *volatile anyShape = &shape;

NOINLINE int measure(int value) {
  const int scaled = anyShape->scale(value, 2, 3);
  const int area = anyShape->area(scaled);
  return anyShape->scale(area, scaled, value) + 1;
}

NOINLINE int __stdcall visit(int value, int other) {
  Sleep(0);
  return throughHabits(measure, value + other) + sink;
}

NOINLINE void rest() {
  for (isWaiting = true;; sink = 0)
    Sleep(100000);
}

NOINLINE Word __stdcall idle(void *) {
  rest();
  return 0;
}

extern "C" int start() {
  SetUnhandledExceptionFilter(onException);
  CreateThread(nullptr, 0, idle, nullptr, 0, nullptr);
  while (!isWaiting)
    Sleep(1);
  ExitProcess(relay(visit, 7));
}
