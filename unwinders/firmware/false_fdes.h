// A firmware's `.debug_frame` has entries that say the wrong thing of real code: the empty ones of
// naked functions, and those of discarded functions, which the linker leaves at address zero.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/output/byte_writer.h"

namespace clew {

/// Moves those entries to where there is no code. Does nothing unless `image` is firmware.
void disarmFalseFdes(const Image &image, Bytes &debugFrame);

} // namespace clew
