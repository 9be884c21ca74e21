// EXC_RETURN, the token that a handler returns to, and the frame that each value stands for.
#include "disasm/cpus/arm/cortex_m/cortex_m.h"

namespace clew::arm::cortex_m {
namespace {

constexpr AddressRange tokens{0xffffff80, 0xfffffffe};

std::optional<ExceptionFrame> frameOf(Address token) {
  const auto has = [&](unsigned bit) { return (token >> bit & 1) != 0; };
  // Before ARMv8-M, the three bits for security are always set.
  const bool isHandlerSecure = has(0);
  const bool isOnProcessStack = has(2);
  const bool isThread = has(3);
  const bool isBasic = has(4);
  const bool isStackedByDefault = has(5);
  const bool isStackSecure = has(6);
  const bool isForeign = isHandlerSecure != isStackSecure;
  if (!tokens.contains(token) || has(1) || (isOnProcessStack && !isThread && !isForeign))
    return std::nullopt;

  using Stack = ExceptionFrame::Stack;
  ExceptionFrame frame{.stack = isOnProcessStack ? Stack::Process : Stack::Main,
                       .interruptsHandler = !isThread,
                       .slots = {.slotSize = 4}};
  if (isForeign)
    frame.stack = Stack::Foreign;
  std::int32_t start = 0;
  if (isStackSecure && (isForeign || !isStackedByDefault)) {
    // A signature and a reserved word come first.
    frame.slots.place(8, RegisterSet::range(r4, r11));
    start = 40;
  }
  frame.slots.place(start, RegisterSet::range(r0, r0 + 3) | RegisterSet{r12, lr});
  frame.slots.programCounter = start + 24;
  frame.status = start + 28;
  // s0 to s15, FPSCR and a reserved word.
  frame.size = start + 32 + (isBasic ? 0 : 72);
  // s16 to s31.
  frame.growth = isStackSecure && !isBasic ? 64 : 0;
  return frame;
}

/// FPCCR.TS, with which the secure state keeps all its floating-point registers to itself.
bool growsFrames(Microcontroller::WordReader read) {
  return (read(0xe000ef34).value_or(0) >> 26 & 1) != 0;
}

} // namespace

const Microcontroller &microcontroller() {
  static const Microcontroller chip{
      .processStack = psp,
      .resetLink = 0xffffffff,
      .tokens = tokens,
      .plainTokens = {0xfffffff9, 0xffffffe9, 0xfffffffd, 0xffffffed, 0xfffffff1, 0xffffffe1},
      .paddingBit = 9,
      .exceptionNumberMask = 0x1ff,
      .frameOf = frameOf,
      .growsFrames = growsFrames};
  return chip;
}

} // namespace clew::arm::cortex_m
