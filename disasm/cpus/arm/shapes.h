// Takes the offset out of the ARM and Thumb instructions that have a long one.
#pragma once

#include "disasm/isa/code_address.h"
#include "disasm/isa/shape.h"

namespace clew::arm {

Shape shapeOf(Window window, Mode mode);

} // namespace clew::arm
