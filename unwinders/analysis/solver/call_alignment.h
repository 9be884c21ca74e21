// On i386, a callee that returns a structure pops the pointer to it. Compilers align the stack at
// every call that leaves the module, so the next such call shows whether an unknown callee did.
#pragma once

#include "unwinders/analysis/solver/flow_graph.h"

namespace clew {

/// A fresh base is taken to be aligned itself.
inline bool isAlignedForCall(const Value &top, const Architecture &abi) {
  const unsigned pushed = top.isEntryOf(abi.stackPointer) ? abi.pushedByCall : 0;
  return (std::uint64_t(top.offset) - pushed) % abi.stackAlignment == 0;
}

/// What the callee of an aligned call pops, given the code that it returns to. Nothing if the calls
/// and returns that come next do not say, or disagree.
std::optional<std::uint8_t> popsByAlignment(CodeAddress resumed, FlowGraph &graph,
                                            Surroundings &surroundings, const Architecture &abi);

} // namespace clew
