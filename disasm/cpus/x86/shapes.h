// Tells where the displacement and the immediate of a common x86 instruction are, without decoding
// it.
#pragma once

#include "disasm/isa/shape.h"

namespace clew::x86 {

/// Only the one-byte and `0f` opcode maps are known, with the prefixes that compilers use.
Shape shapeOf(Window window, bool is64Bit);

} // namespace clew::x86
