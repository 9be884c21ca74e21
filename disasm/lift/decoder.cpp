#include "disasm/lift/decoder.h"

#include <llvm/Support/Endian.h>
#include <llvm/Support/MathExtras.h>

namespace clew {
namespace {

constexpr unsigned maxLength = 15;
constexpr unsigned prefixLength = 3;
/// Most decoders see a few instructions, and would not repay a table of favourites.
constexpr unsigned manyPatterns = 200;
/// Where instructions have few lengths, a small table tells them as well and stays in the cache.
unsigned prefixHashBitsFor(const Architecture &architecture) {
  return architecture.instructionAlignment == 1 ? 14 : 6;
}

/// Zero if the instruction must be lifted on its own.
std::uint64_t keyOf(Shape shape, Mode mode) {
  const auto [first, second] = shape.numbers;
  // Adding an instruction's length to the largest numbers overflows.
  if (shape.size == 0 || std::max(first, second) > INT32_MAX - INT8_MAX ||
      (shape.numberCount == 2 && first == 0))
    return 0;
  // Lifters treat zero apart, so it is part of the shape.
  const bool endsInZero = shape.numberCount != (first != 0) + (second != 0);
  const std::uint64_t tag = static_cast<unsigned>(mode) | shape.size << 1 | (first < 0) << 5 |
                            (second < 0) << 6 | endsInZero << 7;
  return shape.rest | tag << 56;
}

} // namespace

Decoder::Decoder(const Image &image)
    : image(image), lifter(image.architecture.makeLifter(image)),
      prefixHashBits(prefixHashBitsFor(image.architecture)), longLengths(1U << prefixHashBits) {}

llvm::ArrayRef<std::uint8_t> Decoder::codeAt(CodeAddress at) {
  if (!recentCode.contains(at.address)) {
    const Region *region = image.regionAt(at.address);
    if (!region || !region->isCode)
      return {};
    recentCode = region->range();
    recentBytes = region->bytes.data();
  }
  if ((at.address & (image.architecture.alignmentOf(at.mode) - 1)) != 0)
    return {};
  return {recentBytes + (at.address - recentCode.start), recentCode.end - at.address};
}

const Instruction *Decoder::decode(CodeAddress at, InstructionArena *scratch) {
  const bool isAligned = (at.address & (image.architecture.alignmentOf(at.mode) - 1)) == 0;
  if (favourites.empty() || !isAligned || !recentCode.contains(at.address) ||
      recentCode.end - at.address < Window::extent)
    return decodeSlowly(at, scratch);
  const Shape shape = lifter->shapeOf(
      Window(recentBytes + (at.address - recentCode.start), Window::extent), at.mode);
  const std::uint64_t key = keyOf(shape, at.mode);
  if (const Favourite &favourite = favouriteFor(key); favourite.key == key && key != 0) {
    if (const Instruction *constant = favourite.pattern.constant())
      return constant;
    if (scratch)
      return favourite.pattern.apply(*scratch, shape.numbers);
  }
  return decodeSlowly(at, scratch);
}

const Instruction *Decoder::decodeSlowly(CodeAddress at, InstructionArena *scratch) {
  const llvm::ArrayRef<std::uint8_t> bytes = codeAt(at).take_front(Window::extent);
  if (bytes.empty())
    return nullptr;
  std::array<std::uint8_t, Window::extent> window{};
  std::ranges::copy(bytes, window.begin());

  Shape shape = lifter->shapeOf(window, at.mode);
  const unsigned available = std::min<std::size_t>(bytes.size(), maxLength);
  const std::uint64_t key = shape.size <= available ? keyOf(shape, at.mode) : 0;
  if (key == 0)
    return byEncoding(window, available, at.mode, nullptr, shape);
  Pattern &pattern = patterns[key];
  if (!pattern.isReady()) {
    const Instruction *instruction = byEncoding(window, available, at.mode, nullptr, shape);
    shape.numberCount = shape.numbers.size() - std::ranges::count(shape.numbers, 0);
    if (instruction)
      pattern.learn(*instruction, shape);
    return instruction;
  }
  if (patterns.size() > manyPatterns) {
    favourites.resize(1U << favouriteBits);
    favouriteFor(key) = {key, pattern};
  }
  if (const Instruction *constant = pattern.constant())
    return constant;
  return scratch ? pattern.apply(*scratch, shape.numbers)
                 : byEncoding(window, available, at.mode, &pattern, shape);
}

const Instruction *Decoder::byEncoding(Window window, unsigned available, Mode mode,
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

  const Instruction *instruction =
      pattern ? pattern->apply(arena, shape.numbers) : lift({window.data(), available}, mode);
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
