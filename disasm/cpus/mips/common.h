// Lifts the encodings that make up nearly all that compilers emit for MIPS32 and MIPS64.
#pragma once

#include "disasm/isa/lifting.h"

namespace clew::mips {

/// As Lifter::liftCommon.
bool liftCommon(std::uint32_t word, bool is64Bit, Lifting &out);

} // namespace clew::mips
