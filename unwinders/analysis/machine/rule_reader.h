// Between states and rules: reads the rule off a state, and checks a rule against one.
#pragma once

#include "disasm/support/byte_writer.h"
#include "unwinders/analysis/machine/machine.h"
#include "unwinders/plans/rule.h"

namespace clew {

Rule readRule(const State &state, const Architecture &abi, const RegisterUse &registerUse);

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
                      const RegisterUse &registerUse);

/// Whether no register is at a fixed distance from the caller's frame, or leads to a slot that is.
inline bool hasLostStackPointer(const Rule &rule) {
  return rule.unknown == Reason::StackPointerLost || rule.cfa.isExpression;
}

/// What is known at `start` if `rule` holds there. Nothing if it has forms that no prologue makes.
std::optional<State> stateUnder(const Rule &rule, CodeAddress start, const Architecture &abi);

/// Whether `state` proves that the rule gives the CFA.
bool proves(const State &state, const CfaRule &cfa, const Architecture &abi);
/// Whether `state` proves that `reg`'s entry value is at `location`.
bool proves(const State &state, Register reg, const Location &location, const Architecture &abi);

} // namespace clew
