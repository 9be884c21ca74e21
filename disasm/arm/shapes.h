// Takes the offset out of the ARM and Thumb instructions that have a long one.
#pragma once

#include "disasm/address.h"
#include "disasm/lift/shape.h"

namespace clew::arm {

Shape shapeOf(Window window, Mode mode);

} // namespace clew::arm
