// An encoding with its numbers taken out. Displacements and addresses make most encodings in a
// large program unique, but their shapes are few, and a shape need be lifted only twice.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace clew {

/// The bytes at an instruction, filled up with zeros past the end of the code.
using Window = std::span<const std::uint8_t, 16>;

struct Shape {
  using Numbers = std::array<std::int32_t, 2>;

  /// The other bits. A shape is packed into two words, so that it travels in registers.
  std::uint64_t rest : 56 = 0;
  /// Of the whole instruction. Zero if the shape is not known.
  std::uint8_t size : 6 = 0;
  std::uint8_t numberCount : 2 = 0;
  /// Each must only be added to operands, in these units, whatever its value. Zero is exempt, and
  /// negative numbers may be treated apart. Those past `numberCount` are zero.
  Numbers numbers{};

  static Shape plain(std::uint64_t encoding, std::uint8_t size) { return {encoding, size}; }
  /// For an encoding of one word, whose bits under `mask` stand for `number`.
  static Shape with(std::uint32_t word, std::uint32_t mask, std::int32_t number) {
    return {word & ~mask, 4, 1, {number}};
  }
};

} // namespace clew
