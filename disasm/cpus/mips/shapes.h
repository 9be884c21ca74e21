// Takes the offset or the address out of the MIPS32 and MIPS64 instructions that have one.
#pragma once

#include "disasm/isa/shape.h"

#include <llvm/Support/MathExtras.h>

namespace clew::mips {

inline Shape shapeOf(std::uint32_t word) {
  const unsigned opcode = word >> 26;
  const std::int32_t low = llvm::SignExtend32<16>(word);
  const auto isOneOf = [&](auto... opcodes) {
    return (((1ULL << opcodes) | ...) >> opcode & 1) != 0;
  };
  // Loads and stores; addiu, daddiu, slti and sltiu.
  if ((opcode >= 0x20 && opcode < 0x2f) ||
      isOneOf(0x09, 0x19, 0x0a, 0x0b, 0x31, 0x35, 0x37, 0x39, 0x3d, 0x3f))
    return Shape::with(word, 0xffff, low);
  // Branches, and the two jumps.
  if ((opcode >= 0x04 && opcode <= 0x07) || (opcode == 0x01 && (word & 0x000c0000) == 0))
    return Shape::with(word, 0xffff, low * 4);
  if (isOneOf(0x02, 0x03))
    return Shape::with(word, 0x03ffffff, static_cast<std::int32_t>((word & 0x03ffffff) << 2));
  // andi, ori and xori; lui.
  if (isOneOf(0x0c, 0x0d, 0x0e))
    return Shape::with(word, 0xffff, low & 0xffff);
  if (opcode == 0x0f)
    return Shape::with(word, 0xffff, low * 0x10000);
  return Shape::plain(word, 4);
}

} // namespace clew::mips
