// Builds with different FRAMEs have their calls at the same offsets, and different rules for them.
#include <stdint.h>

typedef void Callback(uintptr_t returnAddress);

int enter(Callback *callback) {
  // What a stale rule would take for the return address.
  volatile uintptr_t decoys[FRAME];
  for (int i = 0; i < FRAME; ++i)
    decoys[i] = 0;
  callback((uintptr_t)__builtin_return_address(0));
  return (int)decoys[1];
}
