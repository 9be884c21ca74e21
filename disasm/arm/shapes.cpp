#include "disasm/arm/shapes.h"

#include <llvm/Support/Endian.h>
#include <llvm/Support/MathExtras.h>

namespace clew::arm {
namespace {

namespace endian = llvm::support::endian;

/// `word` has the first halfword on top.
Shape ofWideThumb(std::uint32_t word) {
  const auto bits = [&](unsigned lowest, unsigned count) {
    return word >> lowest & llvm::maskTrailingOnes<std::uint32_t>(count);
  };
  const bool isBranch = (word & 0xf8008000) == 0xf0008000;
  // b.w and bl, and blx with an aligned target.
  if (isBranch && (bits(12, 1) != 0 || (bits(14, 1) != 0 && bits(0, 1) == 0))) {
    const std::uint32_t sign = bits(26, 1);
    const std::uint32_t top = sign << 2 | (bits(13, 1) ^ sign ^ 1) << 1 | (bits(11, 1) ^ sign ^ 1);
    return Shape::with(word, 0x07ff2fff,
                       llvm::SignExtend32<25>(top << 22 | bits(16, 10) << 12 | bits(0, 11) << 1));
  }
  // A conditional b.w.
  if (isBranch && bits(14, 1) == 0 && bits(23, 3) != 7) {
    const std::uint32_t top = bits(26, 1) << 2 | bits(11, 1) << 1 | bits(13, 1);
    return Shape::with(word, 0x043f2fff,
                       llvm::SignExtend32<21>(top << 18 | bits(16, 6) << 12 | bits(0, 11) << 1));
  }
  // movw and movt.
  if ((word & 0xfb708000) == 0xf2400000) {
    const std::uint32_t half =
        bits(16, 4) << 12 | bits(26, 1) << 11 | bits(12, 3) << 8 | bits(0, 8);
    return Shape::with(word, 0x040f70ff, static_cast<std::int32_t>(half << 16 * bits(23, 1)));
  }
  // A load or store with twelve bits of offset.
  if ((word & 0xfe800000) == 0xf8800000 && (word & 0x01100000) != 0x01000000)
    return Shape::with(word, 0xfff, static_cast<std::int32_t>(bits(0, 12)));
  return Shape::plain(word, 4);
}

Shape ofArm(std::uint32_t word) {
  const bool isConditional = word >> 28 != 0xf;
  if (isConditional && (word & 0x0e000000) == 0x0a000000)
    return Shape::with(word, 0xffffff, llvm::SignExtend32<26>(word << 2));
  // A load or store that leaves its base register alone.
  if (isConditional && (word & 0x0f200000) == 0x05000000) {
    const auto offset = static_cast<std::int32_t>(word & 0xfff);
    return Shape::with(word, 0xfff, (word & 0x00800000) != 0 ? offset : -offset);
  }
  return Shape::plain(word, 4);
}

} // namespace

Shape shapeOf(const Window &window, Mode mode) {
  if (mode == Mode::Standard)
    return ofArm(endian::read32le(window.data()));
  const std::uint32_t first = endian::read16le(window.data());
  return first < 0xe800 ? Shape::plain(first, 2)
                        : ofWideThumb(first << 16 | endian::read16le(&window[2]));
}

} // namespace clew::arm
