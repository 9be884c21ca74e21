// What the analysis knows of the contents of a register or a stack slot.
#pragma once

#include "disasm/isa/architecture.h"

#include <bit>

namespace clew {

class Value {
public:
  enum class Kind : std::uint8_t {
    Unknown,
    /// `offset`
    Constant,
    /// What register `tag` held on entry to the function, plus `offset`.
    Entry,
    /// The stack pointer as the instruction at `tag` left it, plus `offset`. This gives a
    /// realigned or variable-sized frame something to count from.
    Fresh,
    /// How far that stack pointer is below its value on entry, plus `offset`: the variable size
    /// that the instruction took from it.
    Allocation,
    /// `offset + (i << shift)`, for some `i` below `count`.
    Index,
    /// `(table[i] << shift) + addend()`, for the table at `offset` and some `i` below `count`.
    TableEntry,
    /// Whatever the loader binds the pointer slot at `offset` to.
    Import,
    /// What `clone` returned: zero in a new thread, which has no caller.
    CloneResult,
    /// `offset` times Architecture::vectorGranules.
    Granules,
  };

  /// All of a value but its offset.
  struct Form {
    Kind kind = Kind::Unknown;
    std::uint8_t shift : 2 = 0;
    std::uint8_t log2Stride : 2 = 0;
    std::uint8_t log2Size : 2 = 0;
    bool isSigned : 1 = false;
    /// Whether a table entry's addend is `offset + tag`, and not just `tag`.
    bool isRelative : 1 = false;
    /// Zero if there is no known bound.
    std::uint16_t count : 15 = 0;
    /// Whether `count` comes from a mask, so that a table may well be shorter. With no count,
    /// whether the real shift is larger.
    bool isLoose : 1 = false;
    std::int32_t tag = 0;
  };

  Value() = default;
  Value(Form form, std::int64_t offset)
      : offset(offset), bits(std::bit_cast<std::uint64_t>(form)) {}

  static Value of(Kind kind, std::int64_t offset = 0) { return {{.kind = kind}, offset}; }
  static Value constant(std::int64_t number) { return of(Kind::Constant, number); }
  [[gnu::always_inline]] static Value entry(Register reg, std::int64_t offset = 0) {
    return {{.kind = Kind::Entry, .tag = reg}, offset};
  }
  static Value fresh(Address where) {
    return {{.kind = Kind::Fresh, .tag = static_cast<std::int32_t>(where)}, 0};
  }
  /// The stack pointer's entry value plus `granules` times the length of a vector. It is a Fresh
  /// value whose tag is that number.
  static Value scaled(std::int32_t granules, std::int64_t offset) {
    return {{.kind = Kind::Fresh, .isRelative = true, .tag = granules}, offset};
  }
  /// Any number from zero to `last`.
  static Value upTo(std::uint64_t last) {
    if (last >= INT16_MAX)
      return {};
    return {{.kind = Kind::Index, .count = static_cast<std::uint16_t>(last + 1)}, 0};
  }

  Form form() const { return std::bit_cast<Form>(bits); }
  Kind kind() const { return form().kind; }
  std::int32_t tag() const { return form().tag; }
  std::uint16_t count() const { return form().count; }

  bool hasExactCount() const { return count() != 0 && !form().isLoose; }
  bool is(Kind other) const { return kind() == other; }
  bool isEntryOf(Register reg) const { return bits == entry(reg).bits; }
  bool isScaled() const { return is(Kind::Fresh) && form().isRelative; }
  /// Whether a rule could be about it. The form of such a value is only a kind and a tag.
  bool bearsOnFrame() const { return kind() >= Kind::Entry && kind() <= Kind::Allocation; }
  /// Whether adding it to `address` leads back to the entry value of the stack pointer.
  bool isAllocationOf(const Value &address) const {
    return is(Kind::Allocation) && address.is(Kind::Fresh) && tag() == address.tag();
  }
  /// Whether the two are a known distance apart.
  bool hasBaseOf(const Value &other) const { return bits == other.bits && bearsOnFrame(); }
  std::uint64_t addend() const { return (form().isRelative ? offset : 0) + std::uint64_t(tag()); }
  bool operator==(const Value &other) const {
    return ((offset ^ other.offset) | (bits ^ other.bits)) == 0;
  }

  /// Sign-extended from the width of a pointer.
  std::int64_t offset = 0;

private:
  /// A Form. As a member, GCC would take it apart and put it together again at every copy.
  std::uint64_t bits = 0;
};

/// Arithmetic on values, which wraps at the width of a pointer.
class Arithmetic {
public:
  explicit Arithmetic(unsigned pointerSize) : spareBits(64 - 8 * pointerSize) {}

  std::int64_t wrap(std::uint64_t number) const {
    return static_cast<std::int64_t>(number << spareBits) >> spareBits;
  }
  Address toAddress(std::uint64_t number) const { return number << spareBits >> spareBits; }
  Value constant(std::uint64_t number) const { return Value::constant(wrap(number)); }

  [[gnu::always_inline]] Value add(Value value, std::uint64_t amount) const {
    if (amount == 0)
      return value;
    if (value.kind() < Value::Kind::Constant || value.kind() > Value::Kind::Index)
      return value.is(Value::Kind::TableEntry) ? addToEntry(value, amount) : Value{};
    value.offset = wrap(value.offset + amount);
    return value;
  }
  Value add(const Value &left, const Value &right) const;
  Value subtract(const Value &left, const Value &right) const;
  Value multiply(const Value &left, const Value &right) const;
  Value bitAnd(const Value &left, const Value &right) const;
  Value bitOr(const Value &left, const Value &right) const;
  Value shiftLeft(const Value &value, unsigned amount) const;
  Value shiftRight(const Value &value, const Value &amount) const;
  /// The low `size` bytes, widened again.
  Value narrow(const Value &value, unsigned size, bool isSigned) const;

private:
  Value addToEntry(Value entry, std::uint64_t amount) const;

  unsigned spareBits;
};

} // namespace clew
