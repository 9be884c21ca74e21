// Linux's `struct rt_sigframe`, which serves handlers of both kinds.
#include "disasm/cpus/aarch64/aarch64.h"

namespace clew::aarch64 {

SignalFrames signalFrames() {
  // After a siginfo, the head of a ucontext, and the fault address.
  constexpr std::int32_t registers = 128 + 176 + 8;
  SignalFrame frame{.systemCall = 139, .programCounter = registers + (32 * 8), .slotSize = 8};
  frame.place(registers, RegisterSet::range(x0, sp));
  return {32, {frame}, 96};
}

} // namespace clew::aarch64
