#include "disasm/cpus/arm/shapes.h"

#include <llvm/Support/Endian.h>
#include <llvm/Support/MathExtras.h>

namespace clew::arm {
namespace {

namespace endian = llvm::support::endian;

Shape ofNarrowThumb(std::uint32_t half) {
  const auto with = [&](std::uint32_t mask, std::int32_t number) {
    return Shape::of(half & ~mask, 2, number);
  };
  const auto byte = static_cast<std::int32_t>(half & 0xff);
  const auto offset = static_cast<std::int32_t>(half >> 6 & 0x1f);
  switch (half >> 11) {
  case 0b00100: // movs
  case 0b00101: // cmp
  case 0b00110: // adds
    return with(0xff, byte);
  case 0b01001: // ldr from a literal pool
  case 0b10010: // str and ldr from sp
  case 0b10011:
  case 0b10101: // add to sp
    return with(0xff, 4 * byte);
  case 0b01100: // str and ldr
  case 0b01101:
    return with(0x7c0, 4 * offset);
  case 0b01110: // strb and ldrb
  case 0b01111:
    return with(0x7c0, offset);
  case 0b11010: // conditional branches, but for udf, svc and lld's filler
  case 0b11011:
    return half >= 0xde00 || half == 0xd4d4 ? Shape::plain(half, 2)
                                            : with(0xff, llvm::SignExtend32<9>(2 * byte) + 4);
  case 0b11100:
    return with(0x7ff, llvm::SignExtend32<12>(2 * half) + 4);
  default:
    return Shape::plain(half, 2);
  }
}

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
  // ldrd and strd that leave their base register alone.
  if ((word & 0xffe00000) == 0xe9c00000)
    return Shape::with(word, 0xff, static_cast<std::int32_t>(4 * bits(0, 8)));
  // addw.
  const std::uint32_t twelve = bits(26, 1) << 11 | bits(12, 3) << 8 | bits(0, 8);
  if ((word & 0xfbf08000) == 0xf2000000)
    return Shape::with(word, 0x040070ff, static_cast<std::int32_t>(twelve));
  // add, mov and cmp with a byte, which may be shifted.
  const bool isAdd = bits(21, 4) == 0b1000;
  const bool isMove = bits(21, 4) == 0b0010 && bits(16, 4) == 15;
  const bool isCompare = bits(20, 5) == 0b11011 && bits(8, 4) == 15;
  if ((word & 0xfa008000) == 0xf0000000 && (isAdd || isMove || isCompare) &&
      (twelve < 0x100 || twelve >= 0x480))
    return Shape::with(word, 0x040070ff,
                       static_cast<std::int32_t>(
                           twelve < 0x100 ? twelve : (0x80 | bits(0, 7)) << (32 - (twelve >> 7))));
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

Shape shapeOf(Window window, Mode mode) {
  if (mode == Mode::Standard)
    return ofArm(endian::read32le(window.data()));
  const std::uint32_t first = endian::read16le(window.data());
  return first < 0xe800 ? ofNarrowThumb(first)
                        : ofWideThumb(first << 16 | endian::read16le(&window[2]));
}

} // namespace clew::arm
