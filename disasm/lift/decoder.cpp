#include "disasm/lift/decoder.h"

#include <llvm/Support/Endian.h>
#include <llvm/Support/MathExtras.h>

namespace clew {
namespace {

constexpr unsigned maxLength = 15;
constexpr unsigned prefixLength = 3;
/// Where instructions have few lengths, a small table tells them as well and stays in the cache.
unsigned prefixHashBitsFor(const Architecture &architecture) {
  return architecture.instructionAlignment == 1 ? 14 : 6;
}

} // namespace

Decoder::Decoder(const Image &image)
    : image(image), lifter(image.architecture.makeLifter(image)),
      prefixHashBits(prefixHashBitsFor(image.architecture)), longLengths(1U << prefixHashBits) {}

llvm::ArrayRef<std::uint8_t> Decoder::codeAt(CodeAddress at) {
  if (!recentRegion || !recentRegion->range().contains(at.address))
    recentRegion = image.regionAt(at.address);
  if (!recentRegion || !recentRegion->isCode ||
      (at.address & (image.architecture.alignmentOf(at.mode) - 1)) != 0)
    return {};
  return recentRegion->bytes.drop_front(at.address - recentRegion->start);
}

const Instruction *Decoder::decode(CodeAddress at) {
  const llvm::ArrayRef<std::uint8_t> bytes = codeAt(at);
  if (bytes.empty())
    return nullptr;
  std::array<std::uint8_t, maxLength + 1> window{};
  if (bytes.size() >= window.size())
    std::memcpy(window.data(), bytes.data(), window.size());
  else
    std::ranges::copy(bytes, window.begin());
  const std::uint64_t low = llvm::support::endian::read64le(window.data());
  const std::uint64_t high = llvm::support::endian::read64le(&window[8]);
  const auto encoding = [&](unsigned length) -> Encoding {
    const std::uint64_t tag = length << 1 | static_cast<unsigned>(at.mode);
    if (length <= 8)
      return {low & llvm::maskTrailingOnes<std::uint64_t>(8 * length), tag << 56};
    return {low, (high & llvm::maskTrailingOnes<std::uint64_t>(8 * (length - 8))) | tag << 56};
  };

  const std::uint32_t prefix = low & llvm::maskTrailingOnes<std::uint32_t>(8 * prefixLength);
  std::uint16_t &shortSeen = shortLengths[window[0]];
  std::uint16_t &longSeen = longLengths[prefix * 0x9e3779b1U >> (32 - prefixHashBits)];
  for (unsigned lengths = shortSeen | longSeen; lengths != 0; lengths &= lengths - 1) {
    const unsigned length = std::countr_zero(lengths);
    if (length > bytes.size())
      break;
    if (const Instruction *known = lifted.lookup(encoding(length)))
      return known;
  }

  const Instruction *instruction = lift(bytes.take_front(maxLength), at.mode);
  if (instruction) {
    (instruction->size < prefixLength ? shortSeen : longSeen) |= 1U << instruction->size;
    lifted[encoding(instruction->size)] = instruction;
  }
  return instruction;
}

const Instruction *Decoder::lift(llvm::ArrayRef<std::uint8_t> bytes, Mode mode) {
  Lifting lifting;
  if (!lifter->lift(bytes, mode, lifting))
    return nullptr;
  auto *instruction = new (arena) Instruction(static_cast<const Instruction &>(lifting));
  instruction->effects = llvm::ArrayRef(lifting.pending).copy(arena);
  return instruction;
}

std::string Decoder::print(CodeAddress at, Address bias) {
  return lifter->print(codeAt(at).take_front(maxLength), {at.address + bias, at.mode});
}

} // namespace clew
