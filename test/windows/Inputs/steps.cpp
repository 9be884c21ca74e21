// Calls through the link table, a pointer into it, an import jump, and a delay-load stub.
#include "windows.h"

extern "C" int triple(int value);
IMPORT int relay();
volatile int sink;

/// winedbg stops whenever a DLL is loaded, so `triple` comes from one that is there already: the
/// call of `relay`, which never runs, sees to that.
extern "C" void *__stdcall __delayLoadHelper2(const void *, void **slot) {
  if (sink < 0)
    relay();
  return *slot = GetProcAddress(LoadLibraryA("library.dll"), "triple");
}

NOINLINE int __stdcall add(int left, int right) {
  sink = right;
  sink = left; // in add
  return left + right;
}

int(__stdcall *volatile pointer)(int, int) = add;

extern "C" int start() {
  sink = 1;
  sink = add(sink, 1);     // calls add
  sink = pointer(sink, 2); // calls a pointer
  sink = triple(sink);     // calls triple
  sink = triple(sink);     // calls triple again
  ExitProcess(add(add(add(add(sink, 1), 2), 3), 4));
}
