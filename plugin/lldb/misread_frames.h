// LLDB 19 and 20 pass over any plan for some frames: on x86 a caller that opens by setting up a
// frame pointer, and on AArch64 an innermost one with the compiler's CFI. Mostly they are right.
#pragma once

#include "unwinders/module/return_address.h"

#include <lldb/API/SBThread.h>

namespace clew {

/// The index of the first frame to which LLDB has given a caller that is provably not its own.
std::optional<std::uint32_t>
firstMisreadFrame(lldb::SBThread thread, std::uint32_t frames,
                  llvm::function_ref<ModuleAddress(FrameAddress)> locate);

void warnOfMisreading(const lldb::SBDebugger &debugger, std::uint32_t last);

} // namespace clew
