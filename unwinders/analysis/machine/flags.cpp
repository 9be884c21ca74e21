#include "unwinders/analysis/machine/flags.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace clew {
namespace {

using enum Condition;

Conditions whether(Condition condition, bool holds) {
  return only(holds ? condition : opposite(condition));
}

/// Effects do not tell a comparison of 32 bits from one of 64, and few loops need to.
std::optional<std::int32_t> numberIn(const Value &value) {
  const bool fits = llvm::isInt<32>(value.offset) || llvm::isUInt<32>(value.offset);
  return value.is(Value::Kind::Constant) && fits ? std::optional<std::int32_t>(value.offset)
                                                 : std::nullopt;
}

Conditions ofSigned(std::int32_t left, std::int32_t right) {
  return whether(Equal, left == right) | whether(Less, left < right) |
         whether(Greater, left > right) |
         whether(Negative, static_cast<std::int32_t>(std::int64_t{left} - right) < 0);
}

Conditions ofComparison(const Value &left, const Value &right) {
  const std::optional<std::int32_t> first = numberIn(left);
  const std::optional<std::int32_t> second = numberIn(right);
  if (first && second)
    return ofSigned(*first, *second) |
           whether(Below, std::uint32_t(*first) < std::uint32_t(*second)) |
           whether(Above, std::uint32_t(*first) > std::uint32_t(*second));
  if (left.hasBaseOf(right))
    return whether(Equal, left == right);
  return second == 0 ? only(AboveOrEqual) : 0;
}

Conditions ofResult(const Value &result, Carry carry, Conditions before) {
  const std::optional<std::int32_t> number = numberIn(result);
  // What keeps the carry is a test of bits, which says nothing of order.
  if (carry == Carry::Kept)
    return (number ? whether(Equal, number == 0) : 0) |
           (before & (only(Below) | only(AboveOrEqual)));
  // A result this small has not overflowed, unless both operands were at the very end of the range.
  const Conditions order = number && llvm::isInt<16>(*number) ? ofSigned(*number, 0) : 0;
  return order | (carry == Carry::Cleared ? only(Below) : 0);
}

} // namespace

std::optional<Conditions> conditionsAfter(const Instruction &instruction, Address address,
                                          State state, Machine &machine) {
  const auto *effect = std::ranges::find(instruction.effects, Effect::Kind::Compare, &Effect::kind);
  if (effect == instruction.effects.end())
    return std::nullopt;
  if (effect->source == noRegister) {
    if (instruction.flagsOf == noRegister)
      return 0;
    machine.execute(instruction, address, state);
    return ofResult(machine.evaluate(Operand::of(instruction.flagsOf), state), instruction.carry,
                    state.holding);
  }
  if (effect->size != 0 && effect->size < 4)
    return 0;
  machine.execute({.effects = {instruction.effects.begin(), effect}}, address, state);
  return ofComparison(machine.evaluate(Operand::of(effect->source), state),
                      machine.evaluate(effect->operand, state));
}

} // namespace clew
