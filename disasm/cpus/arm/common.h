// Lifts the ARM and Thumb encodings that are commonest, or that seldom repeat for their numbers.
#pragma once

#include "disasm/isa/lifter.h"

namespace clew::arm {

/// As Lifter::liftCommon.
bool liftCommon(Window window, Mode mode, Lifting &out);

} // namespace clew::arm
