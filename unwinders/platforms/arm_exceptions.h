// Exceptions on Cortex-A and -R. Each enters a processor mode with a stack pointer, a link register
// and a saved status of its own, so no static rule leads from a handler to the interrupted code.
// Instead the handler is followed on to its return, with the values that it has now:
//
//     bl handle; pop {r0-r3, r12, lr}; rfeia sp!           all is on the stack
//     bl handle; ldm sp!, {r0-r3, r12, pc}^                the stub must have spsr_irq and sp_usr
#pragma once

#include "disasm/image/memory.h"
#include "disasm/isa/register_values.h"
#include "unwinders/plans/rule.h"

namespace clew {

bool hasArmModes(const Architecture &abi);

/// The rule of a frame that goes on at `pc`, for this stop only. Nothing unless it is a handler's,
/// and the interrupted stack pointer can be had. No other exception may lie between that frame and
/// the innermost, of which `readSystem` tells.
std::optional<Rule>
crossArmException(const Memory &memory, FrameAddress frame,
                  const std::function<std::optional<Address>(Register)> &readRegister,
                  const SystemRegisters &readSystem);

} // namespace clew
