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
  auto *instruction = new (arena) Instruction(*model);
  Effect *effects = nullptr;
  if ((uses[0] | uses[1]) > 1) {
    effects = arena.Allocate<Effect>(model->effects.size());
    for (std::size_t i = 0; i < model->effects.size(); ++i)
      std::construct_at(effects + i, model->effects[i]);
    instruction->effects = {effects, model->effects.size()};
  }
  for (unsigned i = 0; i < uses.size(); ++i) {
    const std::int64_t distance = std::int64_t{numbers[i]} - modelNumbers[i];
    instruction->target.offset += (uses[i] & 1) != 0 ? distance : 0;
    for (unsigned left = uses[i] >> 1; effects && left != 0; left &= left - 1)
      effects[std::countr_zero(left)].operand.offset += distance;
  }
  return instruction;
}

} // namespace clew
