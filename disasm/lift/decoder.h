// Instructions by address. Most encodings in a program repeat, so each is lifted only once.
#pragma once

#include "disasm/image/image.h"
#include "disasm/lift/lifter.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/Support/Allocator.h>

namespace clew {

/// Not thread-safe: each thread makes its own.
class Decoder {
public:
  explicit Decoder(const Image &image);

  /// Null if there is no instruction there. The result lives as long as the decoder.
  const Instruction *decode(CodeAddress at);
  std::string print(CodeAddress at, Address bias = 0);

private:
  /// Up to 15 bytes, then the length and the mode.
  using Encoding = std::pair<std::uint64_t, std::uint64_t>;

  llvm::ArrayRef<std::uint8_t> codeAt(CodeAddress at);
  const Instruction *lift(llvm::ArrayRef<std::uint8_t> bytes, Mode mode);

  const Image &image;
  std::unique_ptr<Lifter> lifter;
  const Region *recentRegion = nullptr;
  llvm::BumpPtrAllocator arena;
  llvm::DenseMap<Encoding, const Instruction *> lifted;
  /// An instruction's length is not known until it is decoded. These are the lengths, as bit sets,
  /// seen so far: for short instructions by first byte, and for the rest by a hash of three bytes.
  std::array<std::uint16_t, 256> shortLengths{};
  unsigned prefixHashBits;
  std::vector<std::uint16_t> longLengths;
};

} // namespace clew
