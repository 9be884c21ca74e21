// A run of predicated instructions is followed twice: where the condition holds, and where not.
#pragma once

#include "unwinders/analysis/machine/step.h"

namespace clew {

class Predication {
public:
  Predication(Machine &machine, State &state) : machine(machine), state(state) {}

  /// Whether an instruction that involves no predicate simply runs, and needs no `prepare`.
  bool isIdle() const { return !skipped && !predicates.isInBlock(); }

  /// Arranges for `state` to be the one in which `instruction` runs. Returns the condition that
  /// is left for its transfer of control.
  Condition prepare(const Instruction &instruction, Address address) {
    auto [predicate, setsFlags] = predicates.next(instruction);
    Condition condition = instruction.condition;
    if (predicate == Condition::Always && matches(condition))
      std::swap(predicate, condition);
    if (haveFlagsChanged || !matches(predicate))
      merge(address);
    if (skipped && predicate != split) {
      std::swap(state, *skipped);
    } else if (!skipped && predicate != Condition::Always) {
      skipped = state;
      machine.assume(predicate, state);
      machine.assume(opposite(predicate), *skipped);
    }
    split = predicate;
    haveFlagsChanged = setsFlags;
    return condition;
  }

  const State *alternative() const { return skipped ? &*skipped : nullptr; }

  /// Drops the other side if the flags rule it out. False if they rule out this one.
  bool decide() {
    if (skipped && (state.holding & only(split)) != 0)
      skipped.reset();
    return !skipped || (state.holding & only(opposite(split))) == 0;
  }

  /// Control left where the condition held. Returns whether it goes on where it did not.
  bool abandon() {
    if (!skipped)
      return false;
    state = *skipped;
    skipped.reset();
    machine.touchedFrame = true;
    return true;
  }

  void merge(Address address) {
    if (skipped)
      state.join(*skipped, machine.abi.stackPointer, address);
    skipped.reset();
  }

private:
  bool matches(Condition condition) const {
    return skipped && (condition == split || condition == opposite(split));
  }

  Machine &machine;
  State &state;
  std::optional<State> skipped;
  Condition split = Condition::Always;
  bool haveFlagsChanged = false;
  Predicates predicates;
};

} // namespace clew
