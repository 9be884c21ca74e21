// Computes the values that a Recipe describes, for one frame.
#pragma once

#include "disasm/core/snapshot.h"
#include "unwinders/walker/recipe.h"

namespace clew {

class Evaluator {
public:
  Evaluator(const Snapshot &snapshot, const RegisterValues &registers)
      : snapshot(snapshot), registers(registers) {}

  /// `size` is that of the value, where it is loaded from memory.
  std::optional<std::uint64_t> evaluate(const Source &source, unsigned size);

  /// To be set once it has been computed.
  std::optional<Address> cfa;
  /// The memory whose absence made the last evaluation fail, if that was the cause.
  std::optional<Address> unreadable;

private:
  class Machine;

  std::optional<std::uint64_t> load(Address address, unsigned size);

  const Snapshot &snapshot;
  const RegisterValues &registers;
};

} // namespace clew
