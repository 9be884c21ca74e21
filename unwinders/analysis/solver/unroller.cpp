#include "unwinders/analysis/solver/unroller.h"

#include <llvm/Support/MathExtras.h>

namespace clew {
namespace {

/// Ten times what SHA-512's eighty rounds take.
constexpr unsigned maxSteps = 200'000;

/// Whether some register's constant tells two states apart.
bool canTell(const State &left, const State &right) {
  return llvm::any_of(llvm::zip(left.registers, right.registers), [](const auto &both) {
    const auto &[mine, theirs] = both;
    return mine.is(Value::Kind::Constant) && theirs.is(Value::Kind::Constant) && mine != theirs;
  });
}

} // namespace

std::optional<std::int32_t> Unroller::depthOf(const State &state) {
  const Value &top = state[abi.stackPointer];
  hasFailed |= !top.isEntryOf(abi.stackPointer) || !llvm::isInt<30>(top.offset);
  return hasFailed ? std::nullopt : std::optional<std::int32_t>(top.offset);
}

void Unroller::arrive(NodeId to, Address address, const State &state) {
  const std::optional<std::int32_t> depth = depthOf(state);
  if (!depth)
    return;
  std::map<std::int32_t, Block> &rounds = blocks[to];
  hasFailed |=
      !rounds.empty() && !rounds.contains(*depth) && !canTell(rounds.begin()->second.state, state);
  const auto [entry, isNew] = rounds.try_emplace(*depth, to, noNode, state);
  Block &block = entry->second;
  if ((isNew || block.state.join(state, abi.stackPointer, address)) &&
      !std::exchange(block.isQueued, true))
    queue.push_back(&block);
}

Block *Unroller::dequeue() {
  if (hasFailed || queue.empty())
    return nullptr;
  Block *block = queue.front();
  queue.pop_front();
  block->isQueued = false;
  return block;
}

void Unroller::observe(Address address, const State &state, RegisterSet counters) {
  hasFailed |= ++steps > maxSteps;
  const std::optional<std::int32_t> depth = depthOf(state);
  if (!depth)
    return;
  Counts counts;
  counts.fill(noCount);
  for (const Register reg : counters)
    if (state[reg].is(Value::Kind::Constant))
      counts[reg] = std::uint64_t(state[reg].offset) % Depth::period;
  Counts &known = seen[address].try_emplace(*depth, counts).first->second;
  for (auto [mine, theirs] : llvm::zip(known, counts))
    mine = mine == theirs ? mine : noCount;
}

std::optional<Depth> Unroller::fit(const Rounds &rounds) const {
  if (rounds.size() == 1)
    return Depth{.offset = rounds.begin()->first};
  // The counter rises either as the stack grows or as it shrinks.
  const auto through = [&](Register counter, const auto &first) -> std::optional<Depth> {
    const auto &[offset, counts] = *first;
    const auto &[nextOffset, nextCounts] = *std::next(first);
    const std::uint16_t stride = unsigned(nextCounts[counter] - counts[counter]) % Depth::period;
    const Depth depth{offset, counter, counts[counter], stride, nextOffset - offset};
    const auto fits = [&](const auto &round) {
      return round.second[counter] != noCount && depth.at(round.second[counter]) == round.first;
    };
    return stride != 0 && llvm::all_of(rounds, fits) ? std::optional(depth) : std::nullopt;
  };
  for (const Register counter : RegisterSet::range(0, abi.registers.size() - 1))
    for (const auto &depth : {through(counter, rounds.rbegin()), through(counter, rounds.begin())})
      if (depth)
        return depth;
  return std::nullopt;
}

Depths Unroller::finish() const {
  Depths depths;
  if (!hasFailed)
    for (const auto &[address, rounds] : seen)
      if (const std::optional<Depth> depth = fit(rounds))
        depths[address] = *depth;
  return depths;
}

} // namespace clew
