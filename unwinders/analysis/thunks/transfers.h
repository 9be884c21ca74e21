// Where the calls and jumps of a running program go, worked out without running it.
#pragma once

#include "disasm/image/decoder.h"
#include "disasm/image/evaluation.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace clew {

/// Where the instruction at `at`, an address in the process, goes if it is taken. Direct transfers
/// need nothing of `live`.
std::optional<CodeAddress> destinationOf(const Architecture &abi, const Instruction &instruction,
                                         CodeAddress at, const LiveState &live = {});

/// The state that a thread at `from` will have at `to`, if straight code leads there and the calls
/// on the way change no memory. Both are addresses in the file. The result refers to `live`.
std::optional<LiveState> foresee(const Architecture &abi, Decoder &decoder, CodeAddress from,
                                 CodeAddress to, Address bias, const LiveState &live);

/// The instruction after the one at `at`, and after its delay slot.
CodeAddress successorOf(Decoder &decoder, const Instruction &instruction, CodeAddress at);

/// The calls, returns and jumps out that can be reached from `start`. Code is followed for as long
/// as `isInside` holds, and beyond calls only if `passesCalls`.
std::vector<CodeAddress> transfersFrom(const Architecture &abi, Decoder &decoder, CodeAddress start,
                                       bool passesCalls,
                                       llvm::function_ref<bool(CodeAddress)> isInside);

/// The jump with which a lazy resolver goes on to the function that it has bound.
std::optional<CodeAddress> exitOfResolver(Decoder &decoder, CodeAddress start);

} // namespace clew
