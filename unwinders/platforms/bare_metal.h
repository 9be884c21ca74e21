// What firmware does that a program under an operating system does not.
#pragma once

#include "disasm/image/decoder.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

/// The Thumb call that returns to an address, or null. An RTOS gives a task one that has none.
const Instruction *callBefore(Decoder &decoder, Address returnAddress);

/// A call through a null pointer lands in the vector table. Gives that pc a function and a rule.
/// Does nothing unless `image` is firmware.
void addNullCall(const Image &image, PlanTable &plans);

} // namespace clew
