// ARM's M profile, from ARMv6-M to ARMv8-M: Thumb alone, two stacks, and no operating system.
#pragma once

#include "disasm/cpus/arm/arm.h"
#include "disasm/isa/microcontroller.h"

namespace clew::arm::cortex_m {

inline constexpr Register psp = d15 + 1;

const Architecture &architecture();
const Microcontroller &microcontroller();

std::unique_ptr<Lifter> makeLifter(const CodeFormat &format);
std::vector<std::string> describeFault(LogNames::Reader read);

} // namespace clew::arm::cortex_m
