// Where the stack pointer is, in and after a loop that moves it and keeps no copy.
#pragma once

#include "unwinders/analysis/machine/machine.h"
#include "unwinders/plans/rule.h"

namespace clew {

/// The stack pointer is its entry value plus `offset + step * ((counter - first) % period /
/// stride)`.
struct Depth {
  /// Loading moves a pointer by whole pages, so one that walks a table can be the counter too.
  static constexpr unsigned period = 4096;

  std::int32_t offset = 0;
  /// noRegister if the depth is just `offset`.
  Register counter = noRegister;
  std::uint16_t first = 0;
  std::uint16_t stride = 1;
  std::int32_t step = 0;

  std::int64_t at(unsigned count) const {
    return offset + std::int64_t{step} * ((count - first) % period / stride);
  }
  /// The rule for `state`, whose own stack pointer is lost. It needs a counter.
  Rule ruleFor(const State &state, const Architecture &abi, const RegisterUse &registerUse) const;
};

} // namespace clew
