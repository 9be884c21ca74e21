#include "unwinders/analysis/machine/value.h"

#include <llvm/Support/MathExtras.h>

namespace clew {

using Kind = Value::Kind;

Value Arithmetic::addToEntry(Value entry, std::uint64_t amount) const {
  const std::int64_t addend = wrap(entry.addend() + amount);
  Value::Form form = entry.form();
  form.isRelative = !llvm::isInt<32>(addend);
  const std::int64_t stored = form.isRelative ? wrap(std::uint64_t(addend) - entry.offset) : addend;
  form.tag = static_cast<std::int32_t>(stored);
  return form.tag == stored ? Value(form, entry.offset) : Value{};
}

Value Arithmetic::add(const Value &left, const Value &right) const {
  if (right.is(Kind::Constant))
    return add(left, right.offset);
  if (left.is(Kind::Granules) && right.is(Kind::Granules))
    return Value::of(Kind::Granules, wrap(std::uint64_t(left.offset) + right.offset));
  return left.is(Kind::Constant) ? add(right, left.offset) : Value{};
}

Value Arithmetic::subtract(const Value &left, const Value &right) const {
  if (right.is(Kind::Constant))
    return add(left, -std::uint64_t(right.offset));
  if (left.is(Kind::Granules) && right.is(Kind::Granules))
    return Value::of(Kind::Granules, wrap(std::uint64_t(left.offset) - right.offset));
  return left.hasBaseOf(right) ? constant(std::uint64_t(left.offset) - right.offset) : Value{};
}

Value Arithmetic::multiply(const Value &left, const Value &right) const {
  if (!right.is(Kind::Constant))
    return left.is(Kind::Constant) ? multiply(right, left) : Value{};
  return left.is(Kind::Constant) || left.is(Kind::Granules)
             ? Value::of(left.kind(), wrap(std::uint64_t(left.offset) * right.offset))
             : Value{};
}

Value Arithmetic::bitAnd(const Value &left, const Value &right) const {
  if (!right.is(Kind::Constant))
    return left.is(Kind::Constant) ? bitAnd(right, left) : Value{};
  if (left.is(Kind::Constant))
    return constant(left.offset & right.offset);
  Value index = Value::upTo(right.offset);
  // A mask with low bits clear is an index already scaled.
  const unsigned scale = std::countr_zero(std::uint64_t(right.offset));
  if (index.is(Kind::Index) && scale <= 3)
    index = shiftLeft(Value::upTo(right.offset >> scale), scale);
  Value::Form form = index.form();
  form.isLoose = index.is(Kind::Index);
  return {form, index.offset};
}

Value Arithmetic::bitOr(const Value &left, const Value &right) const {
  if (left.is(Kind::Constant) && right.is(Kind::Constant))
    return constant(left.offset | right.offset);
  if (right == Value::constant(0))
    return left;
  // Setting the mode bit of a label, whose own address is even.
  if (left.is(Kind::TableEntry) && right == Value::constant(1) && left.addend() % 2 == 0)
    return add(left, 1);
  return left == Value::constant(0) ? right : Value{};
}

Value Arithmetic::shiftLeft(const Value &value, unsigned amount) const {
  if (amount == 0)
    return value;
  if (value.is(Kind::Constant) || value.is(Kind::Granules))
    return Value::of(value.kind(), wrap(amount < 64 ? std::uint64_t(value.offset) << amount : 0));
  if (amount > 3)
    return {{.kind = Kind::Index, .shift = 3, .isLoose = true}, 0};
  const bool isScalable = value.is(Kind::Index) || (value.is(Kind::TableEntry) && !value.addend());
  const Value scaled =
      isScalable && value.form().shift + amount <= 3 ? value : Value::of(Kind::Index);
  Value::Form form = scaled.form();
  form.shift += amount;
  return {form,
          scaled.is(Kind::Index) ? wrap(std::uint64_t(scaled.offset) << amount) : scaled.offset};
}

Value Arithmetic::shiftRight(const Value &value, const Value &amount) const {
  // An index is widened and scaled at once:
  //     slli a0, a0, 32; srli a0, a0, 30
  if (value.is(Kind::Index) && value.count() == 0 && value.form().isLoose && value.offset == 0)
    return Value::of(Kind::Index);
  if (!value.is(Kind::Constant) || !amount.is(Kind::Constant) || !llvm::isUInt<6>(amount.offset))
    return {};
  return constant(toAddress(value.offset) >> amount.offset);
}

Value Arithmetic::narrow(const Value &value, unsigned size, bool isSigned) const {
  const unsigned bits = 8 * size;
  if (size == 0 || bits + spareBits >= 64)
    return value;
  if (value.is(Kind::Constant))
    return constant(isSigned ? llvm::SignExtend64(value.offset, bits)
                             : value.offset & llvm::maxUIntN(bits));
  if (Value::Form form = value.form();
      value.is(Kind::TableEntry) && 1U << form.log2Size == size && !value.addend()) {
    form.isSigned = isSigned;
    return {form, value.offset};
  }
  return value.is(Kind::Index) || value.is(Kind::TableEntry) || value.is(Kind::CloneResult)
             ? value
             : Value{};
}

} // namespace clew
