// GDB knows signal trampolines by their bytes, and reads their frames by itself, before any CFI.
// Under QEMU it gets that wrong: on ARM it takes the wrong layout, and on AArch64 it gives up over
// the vector length. This finds such a trampoline, so that its bytes can be hidden from GDB.
#pragma once

#include "plugin/gdb/worker/loose_code.h"

namespace clew::gdb {

/// Means nothing if the inquiry is pending afterwards.
std::optional<Address> findMisreadTrampoline(const Image &program, const StopSummary &stopSummary,
                                             const std::vector<AddressRange> &settled,
                                             Inquiry &inquiry);

} // namespace clew::gdb
