// Between states and rules: reads the rule off a state, and checks a rule against one.
#pragma once

#include "unwinders/frames/machine.h"
#include "unwinders/output/byte_writer.h"
#include "unwinders/plans/rule.h"

namespace clew {

Rule readRule(const State &state, const Architecture &abi, const Habits &habits);

/// Where a stack pointer that was lost would be, if a term in another register were zero.
struct VariableDepth {
  /// From the stack pointer's entry value.
  std::int64_t offset = 0;
  /// The term starts as `reg + addend`.
  Register reg = noRegister;
  std::int64_t addend = 0;
  /// DWARF operations that finish the term, and combine it with the CFA beneath it on the stack.
  Bytes operations;
};

Rule readComputedRule(State state, const VariableDepth &depth, const Architecture &abi,
                      const Habits &habits);

/// Whether `state` proves that the rule gives the CFA.
bool proves(const State &state, const CfaRule &cfa, const Architecture &abi);
/// Whether `state` proves that `reg`'s entry value is at `location`.
bool proves(const State &state, Register reg, const Location &location, const Architecture &abi);

} // namespace clew
