// Succeeds if the library gets from main to its caller.
#include <clew/trace.h>

int main(void) {
  void *frames[2];
  return clew_trace_init() != 0 || clew_backtrace(frames, 2) != 2 ||
         frames[1] != __builtin_return_address(0);
}
