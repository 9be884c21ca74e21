#include "disasm/x86/shapes.h"

#include <llvm/Support/Endian.h>
#include <llvm/Support/MathExtras.h>

#include <string_view>

namespace clew::x86 {
namespace {

// What follows each opcode, sixteen to a row:
//   .  nothing           b  a byte           w  a word of the operand size, 32 bits at most
//   m  a ModRM byte      B  that and a byte  W  that and a word
//   t  as B, T  as W, but only for `test`, which shares its opcode with others
//   j  a short jump      p  it is a prefix   ?  it is left to the decoder
constexpr std::string_view firstMap = "mmmmbw??mmmmbw??"
                                      "mmmmbw??mmmmbw??"
                                      "mmmmbw??mmmmbwp?"
                                      "mmmmbw??mmmmbwp?"
                                      "................"
                                      "................"
                                      "???mppp?wWbB????"
                                      "jjjjjjjjjjjjjjjj"
                                      "BW?Bmmmmmmmm?m??"
                                      "..........??????"
                                      "????....bw......"
                                      "bbbbbbbbwwwwwwww"
                                      "BB?.??BW?.??.???"
                                      "mmmm????mmmmmmmm"
                                      "????????ww?j????"
                                      "p?pp??tT??????mm";
constexpr std::string_view secondMap = "?????.?????.????"
                                       "mmmmmmmmm?????mm"
                                       "????????mmmmmmmm"
                                       "????????????????"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmm"
                                       "BBBBmmm???????mm"
                                       "wwwwwwwwwwwwwwww"
                                       "mmmmmmmmmmmmmmmm"
                                       "???mBm?????mBm?m"
                                       "mm?m??mmm?Bmmmmm"
                                       "mmBmBBB?........"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmm?";
static_assert(firstMap.size() == 256 && secondMap.size() == 256);

constexpr unsigned maxPrefixes = 3;
constexpr unsigned maxRest = 7;

/// Steps `at` past a ModRM byte and any SIB byte. Returns the size of the displacement.
unsigned skipAddress(const Window &window, unsigned &at) {
  const unsigned mode = window[at] >> 6;
  unsigned base = window[at++] & 7;
  if (mode != 3 && base == 4)
    base = window[at++] & 7;
  return mode == 2 || (mode == 0 && base == 5) ? 4 : unsigned{mode == 1};
}

} // namespace

Shape shapeOf(const Window &window, bool is64Bit) {
  unsigned at = 0;
  bool isNarrow = false;
  for (; at < maxPrefixes && firstMap[window[at]] == 'p'; ++at)
    isNarrow |= window[at] == 0x66;
  const bool hasRex = is64Bit && (window[at] & 0xf0) == 0x40;
  const bool isWide = hasRex && (window[at] & 8) != 0;
  at += hasRex;
  const unsigned opcode = window[at++];
  char form = opcode == 0x0f ? secondMap[window[at++]] : firstMap[opcode];
  if (form == 't' || form == 'T') {
    const char ofTest = form == 't' ? 'B' : 'W';
    form = (window[at] & 0x30) == 0 ? ofTest : 'm';
  }
  const bool hasWord = form == 'w' || form == 'W';
  if (form == '?' || form == 'p' || (hasWord && (isNarrow || (isWide && (opcode & 0xf8) == 0xb8))))
    return {};

  const unsigned displacement =
      form == 'm' || form == 'B' || form == 'W' ? skipAddress(window, at) : 0;
  const bool hasByte = form == 'b' || form == 'B';
  if (at + hasByte > maxRest)
    return {};
  Shape shape{.rest = llvm::support::endian::read64le(window.data()) &
                      llvm::maskTrailingOnes<std::uint64_t>(8 * at)};
  const unsigned head = at;
  const auto take = [&](unsigned size) {
    const auto word = static_cast<std::int32_t>(llvm::support::endian::read32le(&window[at]));
    shape.numbers[shape.numberCount++] = size == 1 ? static_cast<std::int8_t>(word) : word;
    at += size;
  };
  if (displacement != 0)
    take(displacement);
  if (hasWord || form == 'j')
    take(hasWord ? 4 : 1);
  else if (hasByte)
    shape.rest |= std::uint64_t{window[at++]} << 8 * head;
  shape.size = at;
  return shape;
}

} // namespace clew::x86
