// An encoding with its numbers taken out. Displacements and addresses make most encodings in a
// large program unique, but their shapes are few, and a shape need be lifted only twice.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace clew {

/// The bytes at an instruction, filled up with zeros past the end of the code.
using Window = std::span<const std::uint8_t, 16>;

/// Two words, so that it travels in registers.
struct Shape {
  using Numbers = std::array<std::int32_t, 2>;

  /// The bit of a key that is left to its user.
  static constexpr unsigned spareBit = 63;

  /// `rest` is the other bits of an instruction of `size` bytes: 56 at most.
  static Shape plain(std::uint64_t rest, unsigned size) {
    return {rest | std::uint64_t{size} << sizeBit};
  }
  static Shape of(std::uint64_t rest, unsigned size, std::int32_t number) {
    if (number > maxNumber)
      return {};
    return {plain(rest, size).key | signOf(number) << signBit, {number}};
  }
  static Shape of(std::uint64_t rest, unsigned size, std::int32_t first, std::int32_t second) {
    if (first == 0 || first > maxNumber || second > maxNumber)
      return {};
    const std::uint64_t signs = signOf(second) | std::uint64_t{first < 0} << 2;
    return {plain(rest, size).key | signs << signBit, {first, second}};
  }
  /// For an encoding of one word, whose bits under `mask` stand for `number`.
  static Shape with(std::uint32_t word, std::uint32_t mask, std::int32_t number) {
    return of(word & ~mask, 4, number);
  }

  bool isKnown() const { return key != 0; }
  unsigned size() const { return key >> sizeBit & 0xf; }
  /// Of those that are not zero, which come first.
  unsigned numberCount() const { return (numbers[0] != 0) + (numbers[1] != 0); }

  /// The same for all instructions of the shape.
  std::uint64_t key = 0;
  /// Each must only be added to operands, in these units, whatever its value. Zero is exempt, and
  /// negative numbers may be treated apart.
  Numbers numbers{};

private:
  static constexpr unsigned sizeBit = 56;
  static constexpr unsigned signBit = 60;
  /// Adding an instruction's length to a larger one overflows.
  static constexpr std::int32_t maxNumber = INT32_MAX - INT8_MAX;

  static std::uint64_t signOf(std::int32_t number) { return (number < 0) | (number == 0) << 1; }
};

} // namespace clew
