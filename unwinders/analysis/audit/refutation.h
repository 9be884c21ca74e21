// Tells a rule that a state disproves from one that it merely fails to prove.
#pragma once

#include "unwinders/analysis/machine/state.h"
#include "unwinders/plans/rule.h"

namespace clew {

/// Whether the slot is below the stack pointer, or may be. Compilers seldom say that a register is
/// restored: they go on naming its old slot, which keeps the value for a while.
bool mayBePopped(const Location &place, const State &state, const Architecture &abi);

/// Whether `state` shows `given` to be wrong, in something that `proved`, its own rule, knows.
bool refutes(const State &state, const Rule &given, const Rule &proved, const Architecture &abi);

} // namespace clew
