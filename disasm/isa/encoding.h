// The bits of an instruction, for lifters that decode by hand.
#pragma once

#include <llvm/Support/MathExtras.h>

#include <string_view>

namespace clew {

/// A row of a manual's encoding table, highest bit first: 0, 1, or a dot for either. Spaces are for
/// the reader.
struct BitPattern {
  // NOLINTNEXTLINE(google-explicit-constructor)
  consteval BitPattern(const char *text) {
    for (const char symbol : std::string_view(text)) {
      if (symbol == ' ')
        continue;
      mask = mask << 1 | static_cast<unsigned>(symbol != '.');
      value = value << 1 | static_cast<unsigned>(symbol == '1');
      ++length;
    }
  }

  std::uint32_t mask = 0;
  std::uint32_t value = 0;
  unsigned length = 0;
};

struct InstructionBits {
  std::uint32_t word = 0;
  unsigned width = 32;

  /// Whether the instruction starts with `pattern`.
  bool is(BitPattern pattern) const {
    return (word >> (width - pattern.length) & pattern.mask) == pattern.value;
  }
  bool bit(unsigned index) const { return (word >> index & 1) != 0; }
  /// Bits `high` down to `low`, both included.
  unsigned field(unsigned high, unsigned low) const {
    return word >> low & llvm::maskTrailingOnes<unsigned>(high - low + 1);
  }
  std::int64_t signedField(unsigned high, unsigned low) const {
    return llvm::SignExtend64(field(high, low), high - low + 1);
  }
};

} // namespace clew
