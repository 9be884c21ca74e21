// A `.debug_frame` may have entries that say the wrong thing of real code: those that are proved
// wrong, and in firmware the empty ones of naked functions, and those of discarded functions, which
// the linker leaves at address zero.
#pragma once

#include "disasm/image/image.h"
#include "disasm/support/byte_writer.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

/// Gets all the bytes of an entry, and the code that it is for.
using FdeVisitor = llvm::function_ref<void(llvm::MutableArrayRef<std::uint8_t>, AddressRange)>;
void forEachFde(const Image &image, Bytes &debugFrame, FdeVisitor visit);

/// Moves an entry to where there is no code.
void disarm(const Image &image, llvm::MutableArrayRef<std::uint8_t> fde);

/// Does that to all those entries. `plans` has a function in the place of each that is wrong.
/// One that runs on into the next function is cut short.
void disarmFalseFdes(const Image &image, const PlanTable &plans, Bytes &debugFrame);

} // namespace clew
