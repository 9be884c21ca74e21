#include "disasm/cpus/x86/shapes.h"

#include <llvm/Support/Endian.h>
#include <llvm/Support/MathExtras.h>

#include <string_view>

namespace clew::x86 {
namespace {

// What follows each opcode, sixteen to a row:
//   .  nothing           b  a byte           w  a word of the operand size, 32 bits at most
//   m  a ModRM byte      B  that and a byte  W  that and a word
//   I  as B, where the byte is a number like any word, and not a count or a selector
//   t  as I, T  as W, but only for `test`, which shares its opcode with others
//   j  a short jump      p  it is a prefix   ?  it is left to the decoder
constexpr std::string_view firstMap = "mmmmbw??mmmmbw??"
                                      "mmmmbw??mmmmbw??"
                                      "mmmmbw??mmmmbwp?"
                                      "mmmmbw??mmmmbwp?"
                                      "................"
                                      "................"
                                      "???mppp?wWbB????"
                                      "jjjjjjjjjjjjjjjj"
                                      "IW?Immmmmmmm?m??"
                                      "..........??????"
                                      "????....bw......"
                                      "bbbbbbbbwwwwwwww"
                                      "BB?.??IW?.??.???"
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

/// A letter of the maps, spelt out.
struct alignas(8) Form {
  bool isKnown = false;
  bool hasModRm = false;
  bool isSharedWithTest = false;
  /// The sizes of an immediate that is part of the shape, and of one that is a number.
  std::uint8_t selector = 0;
  std::uint8_t number = 0;
};

constexpr auto forms = [] {
  std::array<Form, 512> table{};
  for (std::size_t opcode = 0; opcode < table.size(); ++opcode) {
    const char letter = (opcode < 256 ? firstMap : secondMap)[opcode % 256];
    const auto is = [&](std::string_view any) { return any.find(letter) != any.npos; };
    table[opcode] = {!is("?p"), is("mBIWtT"), is("tT"), is("bB"),
                     static_cast<std::uint8_t>(4 * is("wWT") + is("jIt"))};
  }
  return table;
}();

/// The sizes of a ModRM byte with its SIB byte, and of the displacement after them.
struct Addressing {
  std::uint8_t head = 0;
  std::uint8_t displacement = 0;
};

/// By the ModRM byte and, above it, the base of what may be a SIB byte.
constexpr auto addressings = [] {
  std::array<Addressing, 256 * 8> table{};
  for (std::size_t bits = 0; bits < table.size(); ++bits) {
    const unsigned mode = bits >> 6 & 3;
    const bool hasSib = mode != 3 && (bits & 7) == 4;
    const bool isAbsolute = mode == 0 && (hasSib ? bits >> 8 : bits & 7) == 5;
    table[bits] = {static_cast<std::uint8_t>(1 + hasSib),
                   static_cast<std::uint8_t>(mode == 2 || isAbsolute ? 4 : mode == 1)};
  }
  return table;
}();

/// A signed number of one byte or four.
std::int32_t numberAt(Window window, unsigned at, unsigned size) {
  const auto word = static_cast<std::int32_t>(llvm::support::endian::read32le(&window[at]));
  return size == 1 ? static_cast<std::int8_t>(word) : word;
}

} // namespace

Shape shapeOf(Window window, bool is64Bit) {
  unsigned at = 0;
  bool isNarrow = false;
  for (; at < maxPrefixes && firstMap[window[at]] == 'p'; ++at)
    isNarrow |= window[at] == 0x66;
  const unsigned rex = is64Bit && (window[at] & 0xf0) == 0x40 ? window[at] : 0;
  at += rex != 0;
  const unsigned escape = window[at] == 0x0f;
  const unsigned opcode = 256 * escape + window[at + escape];
  at += 1 + escape;
  const Form &form = forms[opcode];

  unsigned displacement = 0;
  unsigned number = form.number;
  if (form.hasModRm) {
    const unsigned bits = llvm::support::endian::read16le(&window[at]) % addressings.size();
    at += addressings[bits].head;
    displacement = addressings[bits].displacement;
    if (form.isSharedWithTest && (bits & 0x30) != 0)
      number = 0;
  }
  if (!form.isKnown || at + form.selector > maxRest ||
      (number == 4 && (isNarrow || ((rex & 8) != 0 && (opcode & ~7U) == 0xb8))))
    return {};

  std::uint64_t rest = llvm::support::endian::read64le(window.data()) & ((1ULL << 8 * at) - 1);
  if (form.selector != 0)
    rest |= std::uint64_t{window[at + displacement]} << 8 * at;
  const unsigned size = at + displacement + form.selector + number;
  if (displacement + number == 0)
    return Shape::plain(rest, size);
  if (displacement == 0 || number == 0)
    return Shape::of(rest, size, numberAt(window, at, displacement + number));
  return Shape::of(rest, size, numberAt(window, at, displacement),
                   numberAt(window, at + displacement, number));
}

} // namespace clew::x86
