// The code that a file's DWARF describes, which is where a debugger has lines.
#pragma once

#include "disasm/image/image.h"

namespace clew {

/// Sorted and disjoint. Damaged DWARF counts as far as it can be read.
std::vector<AddressRange> readDescribedCode(const Image &image);

} // namespace clew
