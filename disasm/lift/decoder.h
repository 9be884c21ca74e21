// Instructions by address. Most encodings in a program repeat, so each is lifted only once.
#pragma once

#include "disasm/image/image.h"
#include "disasm/lift/lifter.h"
#include "disasm/lift/pattern.h"

#include <llvm/ADT/DenseMap.h>

namespace clew {

/// Not thread-safe: each thread makes its own.
class Decoder {
public:
  explicit Decoder(const Image &image);

  /// Null if there is no instruction there. The result lives as long as the decoder.
  const Instruction *decode(CodeAddress at) { return decode(at, nullptr); }
  /// Faster. The result lives only as long as `scratch`, if that is given.
  const Instruction *decode(CodeAddress at, InstructionArena *scratch);
  std::string print(CodeAddress at, Address bias = 0);

private:
  /// Up to 15 bytes, then the length and the mode.
  using Encoding = std::pair<std::uint64_t, std::uint64_t>;

  llvm::ArrayRef<std::uint8_t> codeAt(CodeAddress at);
  /// Null if the instruction must be lifted on its own. Takes a last number of zero out of `shape`.
  Pattern *patternOf(Shape &shape, Mode mode);
  const Instruction *byEncoding(const Window &window, unsigned available, Mode mode,
                                const Pattern *pattern, const Shape &shape);
  const Instruction *lift(llvm::ArrayRef<std::uint8_t> bytes, Mode mode);

  const Image &image;
  std::unique_ptr<Lifter> lifter;
  const Region *recentRegion = nullptr;
  InstructionArena arena;
  llvm::DenseMap<std::uint64_t, Pattern> patterns;
  llvm::DenseMap<Encoding, const Instruction *> lifted;
  /// An instruction's length is not known until it is decoded. These are the lengths, as bit sets,
  /// seen so far: for short instructions by first byte, and for the rest by a hash of three bytes.
  std::array<std::uint16_t, 256> shortLengths{};
  unsigned prefixHashBits;
  std::vector<std::uint16_t> longLengths;
};

} // namespace clew
