#include "disasm/lift/pattern.h"

namespace clew {

void Pattern::learn(const Instruction &sample, const Shape &shape) {
  constexpr unsigned maxEffects = 15;
  if (stage != Stage::Learning)
    return;
  if (!model) {
    model = &sample;
    modelNumbers = shape.numbers;
    if (sample.size != shape.size || (shape.numberCount != 0 && sample.effects.size() > maxEffects))
      stage = Stage::Hopeless;
    else if (shape.numberCount == 0)
      stage = Stage::Ready;
    return;
  }
  const auto distance = [&](unsigned i) {
    return std::int64_t{shape.numbers[i]} - modelNumbers[i];
  };
  if (distance(0) == 0 ||
      (shape.numberCount == 2 && (distance(1) == 0 || distance(1) == distance(0))))
    return;
  const auto compare = [&](const Operand &theirs, const Operand &ours, unsigned index) {
    for (unsigned i = 0; i < shape.numberCount; ++i)
      if (std::uint64_t(theirs.offset) - ours.offset == std::uint64_t(distance(i)))
        uses[i] |= 1U << index;
  };
  compare(sample.target, model->target, 0);
  for (std::size_t i = 0; i < std::min(sample.effects.size(), model->effects.size()); ++i)
    compare(sample.effects[i].operand, model->effects[i].operand, i + 1);
  InstructionArena scratch;
  stage = *apply(scratch, shape.numbers) == sample ? Stage::Ready : Stage::Hopeless;
}

const Instruction *Pattern::apply(InstructionArena &arena, const Shape::Numbers &numbers) const {
  const std::int64_t first = std::int64_t{numbers[0]} - modelNumbers[0];
  const std::int64_t second = std::int64_t{numbers[1]} - modelNumbers[1];
  const auto distance = [&](unsigned operand) {
    return (first & -std::int64_t{uses[0] >> operand & 1}) +
           (second & -std::int64_t{uses[1] >> operand & 1});
  };
  const std::size_t count = (uses[0] | uses[1]) > 1 ? model->effects.size() : 0;
  auto *instruction =
      new (arena.Allocate(sizeof(Instruction) + count * sizeof(Effect), alignof(Instruction)))
          Instruction(*model);
  instruction->target.offset += distance(0);
  if (count == 0)
    return instruction;
  auto *effects = reinterpret_cast<Effect *>(instruction + 1);
  for (std::size_t i = 0; i < count; ++i)
    std::construct_at(effects + i, model->effects[i])->operand.offset += distance(i + 1);
  instruction->effects = {effects, count};
  return instruction;
}

} // namespace clew
