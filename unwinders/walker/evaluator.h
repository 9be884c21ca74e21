// Computes the values that a Rule describes, for one frame.
#pragma once

#include "unwinders/analysis/memory/frame_site.h"
#include "unwinders/plans/rule.h"

namespace clew {

class Evaluator {
public:
  /// Computes the CFA.
  Evaluator(const Memory &memory, const FrameSite &site, const Rule &rule);

  /// The pointer that is at one of the rule's locations.
  std::optional<std::uint64_t> valueAt(const Location &location);

  std::optional<Address> cfa;
  /// The memory whose absence made the last evaluation fail, if that was the cause.
  std::optional<Address> unreadable;

private:
  class StackMachine;

  std::optional<std::uint64_t> load(std::optional<Address> address, unsigned size);
  std::optional<Address> plus(std::optional<Address> base, std::int64_t offset) const {
    return base ? std::optional(memory.wrapped(*base + offset)) : std::nullopt;
  }
  std::optional<std::uint64_t> registerValue(Register reg) const {
    return reg < memory.architecture.registers.size() ? site.readRegister(reg) : std::nullopt;
  }

  const Memory &memory;
  const FrameSite &site;
  const Rule &rule;
};

} // namespace clew
