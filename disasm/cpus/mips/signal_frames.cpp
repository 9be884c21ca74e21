// Linux's `struct sigframe` and `struct rt_sigframe`. Registers have 8 bytes each in every ABI.
#include "disasm/cpus/mips/mips.h"

namespace clew::mips {
namespace {

/// DWARF has no number for the pc. This is the first that no register uses.
constexpr unsigned programCounterColumn = 66;
/// Room for four arguments, and for the trampoline that older kernels put there.
constexpr std::int32_t headerSize = 24;
constexpr std::int32_t siginfoSize = 128;

SignalFrame frameWith(std::int64_t systemCall, std::int32_t registers, std::int32_t pc) {
  SignalFrame frame{.systemCall = systemCall, .programCounter = pc, .slotSize = 8};
  frame.place(registers + 8, RegisterSet::range(zero + 1, ra));
  return frame;
}

} // namespace

SignalFrames signalFramesO32() {
  constexpr std::int32_t plain = headerSize;
  constexpr std::int32_t withInfo = headerSize + siginfoSize + 24;
  return {programCounterColumn,
          {frameWith(4119, plain + 16, plain + 8), frameWith(4193, withInfo + 16, withInfo + 8)}};
}

SignalFrames signalFramesN64() {
  constexpr std::int32_t context = headerSize + siginfoSize + 40;
  return {programCounterColumn, {frameWith(5211, context, context + 576)}};
}

} // namespace clew::mips
