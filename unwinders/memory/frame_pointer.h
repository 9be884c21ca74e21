// Crosses a frame of a Windows module whose file is missing. Windows's own 32-bit code keeps a
// frame pointer nearly everywhere, but the register may as well be left over from some caller.
#pragma once

#include "unwinders/memory/target_memory.h"
#include "unwinders/plans/rule.h"

namespace clew {

/// The rule that the frame pointer gives this one frame. Nothing unless every check passes.
std::optional<Rule>
checkedFramePointer(const TargetMemory &memory,
                    llvm::function_ref<std::optional<std::uint64_t>(Register)> readRegister,
                    llvm::function_ref<bool(Address)> isCodeOfModule);

} // namespace clew
