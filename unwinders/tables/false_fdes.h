// A firmware's `.debug_frame` has entries that say the wrong thing of real code: the empty ones of
// naked functions, and those of discarded functions, which the linker leaves at address zero.
#pragma once

#include "disasm/image/image.h"
#include "disasm/support/byte_writer.h"

namespace clew {

/// Gets all the bytes of an entry, and the code that it is for.
using FdeVisitor = llvm::function_ref<void(llvm::MutableArrayRef<std::uint8_t>, AddressRange)>;
void forEachFde(Bytes &debugFrame, FdeVisitor visit);

/// Moves an entry of the firmware `image` to where there is no code.
void disarm(const Image &image, llvm::MutableArrayRef<std::uint8_t> fde);

/// Moves those entries to where there is no code. Does nothing unless `image` is firmware.
void disarmFalseFdes(const Image &image, Bytes &debugFrame);

} // namespace clew
