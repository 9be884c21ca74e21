// Reads code backwards from what may be a return address.
#pragma once

#include "disasm/image/decoder.h"

namespace clew {

/// With its prefixes or its delay slot.
inline constexpr unsigned maxCallSize = 10;

struct Call {
  Address address;
  const Instruction *instruction;
};

/// The ways to read the bytes before `end` as a call. Where instructions vary in length, some may
/// be there by chance.
llvm::SmallVector<Call, 2> callsEndingAt(CodeAddress end, Decoder &decoder,
                                         const Architecture &abi);

} // namespace clew
