// What all the instructions of one Shape do, learnt from the first two that differ.
#pragma once

#include "disasm/isa/instruction.h"
#include "disasm/isa/shape.h"

#include <llvm/Support/Allocator.h>

namespace clew {

using InstructionArena = llvm::BumpPtrAllocatorImpl<llvm::MallocAllocator, 32768>;

class Pattern {
public:
  /// Takes note of an instruction, which must outlive the pattern.
  void learn(const Instruction &sample, const Shape &shape);
  bool isReady() const { return stage == Stage::Ready; }
  /// Null if the numbers make a difference.
  const Instruction *constant() const { return (uses[0] | uses[1]) == 0 ? model : nullptr; }
  const Instruction *apply(InstructionArena &arena, Shape::Numbers numbers) const;

private:
  enum class Stage : std::uint8_t { Learning, Ready, Hopeless };

  const Instruction *model = nullptr;
  Shape::Numbers modelNumbers{};
  /// For each number, a bit for each operand that has it: the target, then those of the effects.
  std::array<std::uint16_t, 2> uses{};
  Stage stage = Stage::Learning;
};

} // namespace clew
