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

const Instruction *Decoder::decode(CodeAddress at, InstructionArena *scratch) {
  const llvm::ArrayRef<std::uint8_t> bytes = codeAt(at);
  if (bytes.empty())
    return nullptr;
  // Code is mostly read in order, and for the first time.
  __builtin_prefetch(bytes.data() + std::min<std::size_t>(bytes.size(), 128));
  Window window{};
  if (bytes.size() >= window.size())
    std::memcpy(window.data(), bytes.data(), window.size());
  else
    std::ranges::copy(bytes, window.begin());

  Shape shape = lifter->shapeOf(window, at.mode);
  const unsigned available = std::min<std::size_t>(bytes.size(), maxLength);
  Pattern *pattern =
      shape.size != 0 && shape.size <= available ? patternOf(shape, at.mode) : nullptr;
  if (pattern && pattern->isReady()) {
    if (const Instruction *constant = pattern->constant())
      return constant;
    return scratch ? pattern->apply(*scratch, shape.numbers)
                   : byEncoding(window, available, at.mode, pattern, shape);
  }
  const Instruction *instruction = byEncoding(window, available, at.mode, nullptr, shape);
  if (pattern && instruction)
    pattern->learn(*instruction, shape);
  return instruction;
}

Pattern *Decoder::patternOf(Shape &shape, Mode mode) {
  const auto [first, second] = shape.numbers;
  // Adding an instruction's length to the largest numbers overflows.
  if (std::max(first, second) > INT32_MAX - INT8_MAX || (shape.numberCount == 2 && first == 0))
    return nullptr;
  // Lifters treat zero apart, so it is part of the shape.
  const bool endsInZero = shape.numberCount != (first != 0) + (second != 0);
  shape.numberCount -= endsInZero;
  const std::uint64_t tag = static_cast<unsigned>(mode) | shape.size << 1 | (first < 0) << 5 |
                            (second < 0) << 6 | endsInZero << 7;
  return &patterns[shape.rest | tag << 56];
}

const Instruction *Decoder::byEncoding(const Window &window, unsigned available, Mode mode,
                                       const Pattern *pattern, const Shape &shape) {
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

  const Instruction *instruction = pattern
                                       ? pattern->apply(arena, shape.numbers)
                                       : lift(llvm::ArrayRef(window).take_front(available), mode);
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
