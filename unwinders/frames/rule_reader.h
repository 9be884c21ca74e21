// Between states and rules: reads the rule off a state, and checks a rule against one.
#pragma once

#include "unwinders/frames/machine.h"
#include "unwinders/plans/rule.h"

namespace clew {

Rule readRule(const State &state, const Architecture &abi, const Habits &habits);

/// Whether `state` proves that the rule gives the CFA.
bool proves(const State &state, const CfaRule &cfa, const Architecture &abi);
/// Whether `state` proves that `reg`'s entry value is at `location`.
bool proves(const State &state, Register reg, const Location &location, const Architecture &abi);

} // namespace clew
