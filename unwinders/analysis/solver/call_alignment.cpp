#include "unwinders/analysis/solver/call_alignment.h"

#include <llvm/ADT/SmallSet.h>

namespace clew {
namespace {

constexpr unsigned maxLookahead = 256;
/// A second path guards against a first that strays.
constexpr unsigned enoughWitnesses = 2;

/// Follows only the stack pointer, from zero at the call, as if the callee had popped nothing.
class Lookahead {
public:
  Lookahead(FlowGraph &graph, Surroundings &surroundings, const Architecture &abi)
      : graph(graph), surroundings(surroundings), abi(abi) {}

  /// By how much the stack pointer is below alignment, on each path where that can be told.
  llvm::SmallVector<std::uint64_t, enoughWitnesses> shortfalls(CodeAddress start) {
    llvm::SmallVector<std::uint64_t, enoughWitnesses> found;
    paths.push_back({start, 0});
    while (!paths.empty() && found.size() < enoughWitnesses)
      if (const std::optional<std::uint64_t> shortfall = follow(paths.pop_back_val()))
        found.push_back(*shortfall);
    return found;
  }

private:
  struct Path {
    CodeAddress at;
    std::uint64_t top;
  };

  std::optional<std::uint64_t> follow(Path path);
  bool moveStack(const Instruction &instruction, std::uint64_t &top) const;

  FlowGraph &graph;
  Surroundings &surroundings;
  const Architecture &abi;
  llvm::SmallVector<Path, 4> paths;
  llvm::SmallSet<Address, 8> targets;
  unsigned steps = 0;
};

/// False if the stack pointer gets a value that is no step from its last.
bool Lookahead::moveStack(const Instruction &instruction, std::uint64_t &top) const {
  for (const Effect &effect : instruction.effects) {
    if (effect.target != abi.stackPointer)
      continue;
    const std::int64_t amount = effect.operand.offset;
    if (effect.kind == Effect::Kind::Assign && effect.operand == Operand::of(effect.target, amount))
      top += amount;
    else if (effect.kind == Effect::Kind::Subtract && effect.source == effect.target &&
             effect.operand == Operand::constant(amount))
      top -= amount;
    else
      return false;
  }
  return true;
}

std::optional<std::uint64_t> Lookahead::follow(Path path) {
  auto &[at, top] = path;
  while (steps++ < maxLookahead && !surroundings.isFunctionStart(at.address)) {
    const Instruction *instruction = graph.decode(at);
    if (instruction && instruction->control == Control::Return)
      return -(top + abi.pushedByCall) % abi.stackAlignment;
    if (!instruction || !moveStack(*instruction, top))
      return std::nullopt;
    const CodeAddress target{at.address + instruction->target.offset, at.mode};
    const bool isDirect = instruction->target.base == programCounter;
    at.address += instruction->size;
    if (instruction->control == Control::Jump) {
      if (isDirect && targets.insert(target.address).second)
        paths.push_back({target, top});
      if (instruction->condition == Condition::Always)
        return std::nullopt;
    } else if (instruction->control == Control::Call && isDirect && target == at) {
      top -= abi.pushedByCall;
    } else if (instruction->control == Control::Call) {
      const Summary callee = isDirect ? surroundings.summaryOf(target) : Summary{};
      if (!callee.isProved && callee.kind == Summary::Kind::Returns)
        return -top % abi.stackAlignment;
      if (callee.kind != Summary::Kind::Returns && callee.kind != Summary::Kind::Inline)
        return std::nullopt;
      top += callee.pops;
    } else if (instruction->control != Control::Next) {
      return std::nullopt;
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<std::uint8_t> popsByAlignment(CodeAddress resumed, FlowGraph &graph,
                                            Surroundings &surroundings, const Architecture &abi) {
  const auto found = Lookahead(graph, surroundings, abi).shortfalls(resumed);
  if (found.empty() || !llvm::all_equal(found) || found[0] % abi.pointerSize != 0)
    return std::nullopt;
  return found[0];
}

} // namespace clew
