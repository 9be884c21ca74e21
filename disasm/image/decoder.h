// Instructions by address. Most encodings in a program repeat, so those that are dear to lift are
// lifted only once.
#pragma once

#include "disasm/image/image.h"
#include "disasm/isa/lifter.h"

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
  bool holdsOnlyPadding(AddressRange range, Mode mode);
  std::string print(CodeAddress at, Address bias = 0);
  /// As Image::isCode, and quicker near the latest instruction.
  bool isCode(Address address) const {
    return recentCode.contains(address) || image.isCode(address);
  }

private:
  /// Up to 15 bytes, then the length and the mode.
  using Encoding = std::pair<std::uint64_t, std::uint64_t>;

  bool isAligned(CodeAddress at) const {
    return (at.address & misalignments[static_cast<unsigned>(at.mode)]) == 0;
  }
  llvm::ArrayRef<std::uint8_t> codeAt(CodeAddress at);
  const Instruction *decodeAnywhere(CodeAddress at);
  const Instruction *byEncoding(Window window, unsigned available, Mode mode);
  const Instruction *lift(Window window, unsigned available, Mode mode);

  const Image &image;
  std::unique_ptr<Lifter> lifter;
  /// For each mode, the bits that no instruction's address has.
  std::array<Address, 2> misalignments;
  AddressRange recentCode;
  const std::uint8_t *recentBytes = nullptr;
  /// How far into `recentCode` a Window can start.
  Address wholeWindows = 0;
  InstructionArena arena;
  llvm::DenseMap<Encoding, const Instruction *> lifted;
  /// An instruction's length is not known until it is decoded. These are the lengths, as bit sets,
  /// seen so far: for short instructions by first byte, and for the rest by a hash of three bytes.
  std::array<std::uint16_t, 256> shortLengths{};
  unsigned prefixHashBits;
  std::vector<std::uint16_t> longLengths;
};

} // namespace clew
