#include "windows.h"

volatile int relayed;

NOINLINE int __stdcall forward(int(__stdcall *callback)(int, int), int value) {
  return callback(value, relayed) + 1;
}

extern "C" __declspec(dllexport) int relay(int(__stdcall *callback)(int, int), int value) {
  return forward(callback, value + 1) + relayed;
}

extern "C" __declspec(dllexport) int triple(int value) {
  return 3 * value + relayed; // in triple
}
