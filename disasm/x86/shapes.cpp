#include "disasm/x86/shapes.h"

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

/// A letter of the maps, spelt out. Code mixes its forms too freely for branches to be predicted,
/// so shapeOf only counts with these.
struct Form {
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

/// A signed number of `size` bytes, which may be none.
std::int32_t numberAt(const Window &window, unsigned at, unsigned size) {
  const std::uint64_t word = llvm::support::endian::read32le(&window[at]);
  const unsigned spare = 32 - 8 * size;
  return static_cast<std::int32_t>(std::int64_t{static_cast<std::int32_t>(word << spare)} >> spare);
}

} // namespace

Shape shapeOf(const Window &window, bool is64Bit) {
  unsigned at = 0;
  bool isNarrow = false;
  for (; at < maxPrefixes && firstMap[window[at]] == 'p'; ++at)
    isNarrow |= window[at] == 0x66;
  const unsigned rex = is64Bit && (window[at] & 0xf0) == 0x40 ? window[at] : 0;
  at += rex != 0;
  const unsigned escape = window[at] == 0x0f;
  const unsigned opcode = 256 * escape + window[at + escape];
  at += 1 + escape;
  const Form form = forms[opcode];

  const unsigned modRm = form.hasModRm ? window[at] : 0xc0;
  const unsigned mode = modRm >> 6;
  const unsigned sib = unsigned{mode != 3} & unsigned{(modRm & 7) == 4};
  const unsigned base = window[at + sib] & 7;
  const unsigned displacement =
      (0x00040100U >> 8 * mode & 7) + 4 * (unsigned{mode == 0} & unsigned{base == 5});
  at += form.hasModRm + sib;
  const unsigned number = form.isSharedWithTest && (modRm & 0x30) != 0 ? 0 : form.number;
  const bool isOtherWidth = isNarrow || ((rex & 8) != 0 && (opcode & ~7U) == 0xb8);
  if (!form.isKnown || (isOtherWidth && number == 4) || at + form.selector > maxRest)
    return {};

  const std::uint64_t head =
      llvm::support::endian::read64le(window.data()) & ((1ULL << 8 * at) - 1);
  const std::uint64_t selector = form.selector * window[at + displacement];
  const std::int32_t immediate = numberAt(window, at + displacement, number);
  return {.rest = head | selector << 8 * at,
          .size = static_cast<std::uint8_t>(at + displacement + form.selector + number),
          .numberCount = static_cast<std::uint8_t>((displacement != 0) + (number != 0)),
          .numbers = {displacement != 0 ? numberAt(window, at, displacement) : immediate,
                      displacement != 0 ? immediate : 0}};
}

} // namespace clew::x86
