// Linux's `struct sigframe` and `struct rt_sigframe`, less what the handler's return has popped.
#include "disasm/cpus/x86/x86.h"

namespace clew::x86 {
namespace {

SignalFrame frame32(std::int64_t systemCall, std::int32_t context) {
  SignalFrame frame{.systemCall = systemCall, .programCounter = context + 56, .slotSize = 4};
  frame.place(context + 16, {di, si, bp, sp, bx, dx, cx, ax});
  return frame;
}

} // namespace

SignalFrames signalFrames64() {
  // After a ucontext's flags, link and stack.
  constexpr std::int32_t context = 40;
  SignalFrame frame{.systemCall = 15, .programCounter = context + 128, .slotSize = 8};
  frame.place(context, {r8, r9, r10, r11, r12, r13, r14, r15, di, si, bp, bx, dx, ax, cx, sp});
  return {16, {frame}};
}

SignalFrames signalFrames32() {
  // With SA_SIGINFO, three arguments, a siginfo and the head of a ucontext come first.
  return {8, {frame32(119, 0), frame32(173, 12 + 128 + 20)}};
}

} // namespace clew::x86
