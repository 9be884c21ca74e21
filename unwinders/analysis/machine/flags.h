// Works out which conditions hold after an instruction, where its operands are known.
#pragma once

#include "unwinders/analysis/machine/machine.h"

namespace clew {

/// `state` is the one before the instruction. Nothing if it leaves the flags alone.
std::optional<Conditions> conditionsAfter(const Instruction &instruction, Address address,
                                          State state, Machine &machine);

} // namespace clew
