// Windows's CONTEXT record, in which a minidump keeps a thread's registers.
#pragma once

#include "disasm/isa/register_values.h"

#include <llvm/ADT/ArrayRef.h>

namespace clew::x86 {

/// Nothing if the record is too short.
std::optional<RegisterValues> readWindowsContext(llvm::ArrayRef<std::uint8_t> record,
                                                 const Architecture &abi);

} // namespace clew::x86
