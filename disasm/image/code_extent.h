// Where code ends in a segment that goes on with read-only data, when nothing in the file says.
#pragma once

#include "disasm/image/image.h"

namespace clew {

/// `mixed` is a code region of `image` whose code reaches at least to `known`. The answer errs
/// towards too much code, since code taken for data would get no plans at all.
Address findEndOfCode(const Image &image, AddressRange mixed, Address known);

} // namespace clew
