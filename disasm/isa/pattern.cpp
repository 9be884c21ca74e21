#include "disasm/isa/pattern.h"

namespace clew {

void Pattern::learn(const Instruction &sample, const Shape &shape) {
  constexpr unsigned maxEffects = 15;
  if (stage != Stage::Learning)
    return;
  if (!model) {
    model = &sample;
    modelNumbers = shape.numbers;
    if (sample.size != shape.size() ||
        (shape.numberCount() != 0 && sample.effects.size() > maxEffects))
      stage = Stage::Hopeless;
    else if (shape.numberCount() == 0)
      stage = Stage::Ready;
    return;
  }
  const auto distance = [&](unsigned i) {
    return std::int64_t{shape.numbers[i]} - modelNumbers[i];
  };
  if (distance(0) == 0 ||
      (shape.numberCount() == 2 && (distance(1) == 0 || distance(1) == distance(0))))
    return;
  const auto compare = [&](const Operand &theirs, const Operand &ours, unsigned index) {
    for (unsigned i = 0; i < shape.numberCount(); ++i)
      if (std::uint64_t(theirs.offset) - ours.offset == std::uint64_t(distance(i)))
        uses[i] |= 1U << index;
  };
  compare(sample.target, model->target, 0);
  for (std::size_t i = 0; i < std::min(sample.effects.size(), model->effects.size()); ++i)
    compare(sample.effects[i].operand, model->effects[i].operand, i + 1);
  InstructionArena scratch;
  stage = *apply(scratch, shape.numbers) == sample ? Stage::Ready : Stage::Hopeless;
}

const Instruction *Pattern::apply(InstructionArena &arena, Shape::Numbers numbers) const {
  const std::size_t count = (uses[0] | uses[1]) > 1 ? model->effects.size() : 0;
  auto *instruction =
      new (arena.Allocate(sizeof(Instruction) + count * sizeof(Effect), alignof(Instruction)))
          Instruction(*model);
  auto *effects = reinterpret_cast<Effect *>(instruction + 1);
  if (count != 0) {
    for (std::size_t i = 0; i < count; ++i)
      std::construct_at(effects + i, model->effects[i]);
    instruction->effects = {effects, count};
  }
  const auto put = [&](unsigned number) {
    for (unsigned left = uses[number]; left != 0; left &= left - 1) {
      const int use = std::countr_zero(left);
      Operand &operand = use == 0 ? instruction->target : effects[use - 1].operand;
      operand.offset += std::int64_t{numbers[number]} - modelNumbers[number];
    }
  };
  put(0);
  put(1);
  return instruction;
}

} // namespace clew
