#include "disasm/image/decoder.h"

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
      misalignments{image.architecture.alignmentOf(Mode::Standard) - 1,
                    image.architecture.alignmentOf(Mode::Compressed) - 1},
      prefixHashBits(prefixHashBitsFor(image.architecture)), longLengths(1U << prefixHashBits) {}

llvm::ArrayRef<std::uint8_t> Decoder::codeAt(CodeAddress at) {
  if (!recentCode.contains(at.address)) {
    const Region *region = image.regionAt(at.address);
    if (!region || !region->isCode)
      return {};
    recentCode = region->range();
    recentBytes = region->bytes.data();
    wholeWindows = recentCode.size() - std::min(recentCode.size(), Window::extent);
  }
  if (!isAligned(at))
    return {};
  return {recentBytes + (at.address - recentCode.start), recentCode.end - at.address};
}

const Instruction *Decoder::decode(CodeAddress at, InstructionArena *scratch) {
  const Address offset = at.address - recentCode.start;
  if (offset >= wholeWindows || !isAligned(at))
    return decodeAnywhere(at);
  const Window window(recentBytes + offset, Window::extent);
  if (scratch)
    if (Lifting &lifting = scratch->start(); lifter->liftCommon(window, at.mode, lifting))
      return scratch->keep(lifting);
  return byEncoding(window, maxLength, at.mode);
}

const Instruction *Decoder::decodeAnywhere(CodeAddress at) {
  const llvm::ArrayRef<std::uint8_t> bytes = codeAt(at).take_front(maxLength);
  if (bytes.empty())
    return nullptr;
  std::array<std::uint8_t, Window::extent> window{};
  std::ranges::copy(bytes, window.begin());
  return byEncoding(window, bytes.size(), at.mode);
}

const Instruction *Decoder::byEncoding(Window window, unsigned available, Mode mode) {
  const std::uint64_t low = llvm::support::endian::read64le(window.data());
  const std::uint64_t high = llvm::support::endian::read64le(&window[8]);
  const auto encoding = [&](unsigned length) -> Encoding {
    const std::uint64_t tag = length << 1 | static_cast<unsigned>(mode);
    if (length <= 8)
      return {low & llvm::maskTrailingOnes<std::uint64_t>(8 * length), tag << 56};
    return {low, (high & llvm::maskTrailingOnes<std::uint64_t>(8 * (length - 8))) | tag << 56};
  };

  const std::uint32_t prefix = low & llvm::maskTrailingOnes<std::uint32_t>(8 * prefixLength);
  std::uint16_t &shortSeen = shortLengths[window[0]];
  std::uint16_t &longSeen = longLengths[prefix * 0x9e3779b1U >> (32 - prefixHashBits)];
  for (unsigned lengths = shortSeen | longSeen; lengths != 0; lengths &= lengths - 1) {
    const unsigned length = std::countr_zero(lengths);
    if (length > available)
      break;
    if (const Instruction *known = lifted.lookup(encoding(length)))
      return known;
  }

  const Instruction *instruction = lift(window, available, mode);
  if (instruction) {
    (instruction->size < prefixLength ? shortSeen : longSeen) |= 1U << instruction->size;
    lifted[encoding(instruction->size)] = instruction;
  }
  return instruction;
}

const Instruction *Decoder::lift(Window window, unsigned available, Mode mode) {
  if (Lifting &common = arena.start(); lifter->liftCommon(window, mode, common))
    return common.size <= available ? arena.keep(common) : nullptr;
  Lifting &lifting = arena.start();
  return lifter->lift({window.data(), available}, mode, lifting) ? arena.keep(lifting) : nullptr;
}

bool Decoder::holdsOnlyPadding(AddressRange range, Mode mode) {
  while (range.start < range.end) {
    const Instruction *next = decode({range.start, mode});
    if (!next || !next->isPadding)
      return false;
    range.start += next->size;
  }
  return true;
}

std::string Decoder::print(CodeAddress at, Address bias) {
  return lifter->print(codeAt(at).take_front(maxLength), {at.address + bias, at.mode});
}

} // namespace clew
