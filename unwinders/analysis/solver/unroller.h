// Follows a function with a state of its own for each depth of the stack, so that a counted loop
// that moves the stack pointer is run round by round. It then finds the register that tells the
// rounds apart at each instruction.
#pragma once

#include "unwinders/analysis/solver/assumptions.h"
#include "unwinders/analysis/solver/flow_graph.h"

#include <deque>
#include <map>

namespace clew {

class Unroller {
public:
  explicit Unroller(const Architecture &abi) : abi(abi) {}

  void arrive(NodeId to, Address address, const State &state);
  /// Null once all is done, or the loop has proved not to be counted.
  Block *dequeue();
  /// Takes note of a state that the instruction at `address` may run in.
  void observe(Address address, const State &state, RegisterSet counters);
  /// Empty if it failed.
  Depths finish() const;

private:
  static constexpr std::uint16_t noCount = UINT16_MAX;
  /// Each register's constant, within Depth::period.
  using Counts = std::array<std::uint16_t, RegisterSet::capacity>;
  using Rounds = std::map<std::int32_t, Counts>;

  std::optional<std::int32_t> depthOf(const State &state);
  std::optional<Depth> fit(const Rounds &rounds) const;

  const Architecture &abi;
  std::map<NodeId, std::map<std::int32_t, Block>> blocks;
  std::deque<Block *> queue;
  std::map<Address, Rounds> seen;
  unsigned steps = 0;
  bool hasFailed = false;
};

} // namespace clew
