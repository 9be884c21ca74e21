// Linux's `struct sigframe` and `struct rt_sigframe`, as they have been since 2.6.18.
#include "disasm/cpus/arm/arm.h"

namespace clew::arm {
namespace {

SignalFrame frameWith(std::int64_t systemCall, std::int32_t ucontext) {
  // After the flags, link and stack, then the trap number, error code and old mask.
  const std::int32_t registers = ucontext + 20 + 12;
  SignalFrame frame{.systemCall = systemCall, .programCounter = registers + 60, .slotSize = 4};
  frame.place(registers, RegisterSet::range(r0, lr));
  return frame;
}

} // namespace

SignalFrames signalFrames() {
  constexpr std::int32_t siginfoSize = 128;
  return {15, {frameWith(119, 0), frameWith(173, siginfoSize)}};
}

} // namespace clew::arm
