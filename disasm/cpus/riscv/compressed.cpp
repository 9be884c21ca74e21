// Each two-byte instruction is short for a four-byte one, so only those need lifting.
#include "disasm/cpus/riscv/riscv.h"
#include "disasm/isa/encoding.h"

#include <llvm/ADT/StringExtras.h>

namespace clew::riscv {
namespace {

enum Opcode : std::uint8_t {
  Load = 0x03,
  LoadFloat = 0x07,
  Immediate = 0x13,
  ImmediateWord = 0x1b,
  Store = 0x23,
  StoreFloat = 0x27,
  Binary = 0x33,
  Lui = 0x37,
  BinaryWord = 0x3b,
  Branch = 0x63,
  Jalr = 0x67,
  Jal = 0x6f
};

std::uint32_t typeI(unsigned opcode, unsigned function, unsigned rd, unsigned rs1,
                    std::uint32_t number) {
  return number << 20 | rs1 << 15 | function << 12 | rd << 7 | opcode;
}
std::uint32_t typeR(unsigned opcode, unsigned function, unsigned high, unsigned rd, unsigned rs1,
                    unsigned rs2) {
  return typeI(opcode, function, rd, rs1, high << 5 | rs2);
}
std::uint32_t typeS(unsigned opcode, unsigned function, unsigned rs1, unsigned rs2,
                    std::uint32_t number) {
  return typeR(opcode, function, number >> 5, number & 31, rs1, rs2);
}

class Expander : InstructionBits {
public:
  Expander(std::uint16_t halfword, bool isWide) : InstructionBits{halfword, 16}, isWide(isWide) {}

  std::uint32_t run() const {
    const unsigned function = field(15, 13);
    if (field(1, 0) == 1)
      return quadrantOne(function);
    const bool isOnStack = field(1, 0) == 2;
    if (function == 0 && isOnStack)
      return typeI(Immediate, 1, full(), full(), gather("5_____43210"));
    if (function == 0)
      return gather("54987623___") == 0 ? 0 : typeI(Immediate, 0, low(), sp, gather("54987623___"));
    if (function == 4)
      return isOnStack ? jumpOrMove() : narrowAccess();
    return access(function, isOnStack);
  }

private:
  /// For each of bits 12 to 2, the bit of the number that it is, in hexadecimal, or `_`.
  std::uint32_t gather(std::string_view places) const {
    std::uint32_t number = 0;
    for (unsigned index = 0; index < places.size(); ++index)
      if (places[index] != '_' && bit(12 - index))
        number |= 1U << llvm::hexDigitValue(places[index]);
    return number;
  }
  std::uint32_t gatherSigned(std::string_view places) const {
    return llvm::SignExtend32(gather(places), llvm::hexDigitValue(places[0]) + 1);
  }
  unsigned full() const { return field(11, 7); }
  unsigned high() const { return s0 + field(9, 7); }
  unsigned low() const { return s0 + field(4, 2); }

  std::uint32_t access(unsigned function, bool isOnStack) const {
    const bool isDouble = function % 4 == 1 || (function % 4 == 3 && isWide);
    const bool isFloat = function % 4 == 1 || (function % 4 == 3 && !isWide);
    const unsigned width = isDouble ? 3 : 2;
    const bool isStore = function > 4;
    std::uint32_t offset = gather(isDouble ? "543___76___" : "543___26___");
    if (isOnStack && isStore)
      offset = gather(isDouble ? "543876_____" : "543276_____");
    else if (isOnStack)
      offset = gather(isDouble ? "5_____43876" : "5_____43276");
    const unsigned base = isOnStack ? unsigned{sp} : high();
    if (isStore)
      return typeS(isFloat ? StoreFloat : Store, width, base, isOnStack ? field(6, 2) : low(),
                   offset);
    return isOnStack && !isFloat && full() == zero
               ? 0
               : typeI(isFloat ? LoadFloat : Load, width, isOnStack ? full() : low(), base, offset);
  }

  /// Zcb's loads and stores of bytes and halfwords.
  std::uint32_t narrowAccess() const {
    const unsigned width = field(10, 10);
    const std::uint32_t offset = gather(width == 0 ? "______01___" : "_______1___");
    if (bit(12))
      return 0;
    return bit(11) ? typeS(Store, width, high(), low(), offset)
                   : typeI(Load, width == 1 && bit(6) ? 1 : 4 + width, low(), high(), offset);
  }

  std::uint32_t jumpOrMove() const {
    constexpr std::uint32_t ebreak = 0x100073;
    if (field(6, 2) != zero)
      return bit(12) ? typeR(Binary, 0, 0, full(), full(), field(6, 2))
                     : typeI(Immediate, 0, full(), field(6, 2), 0);
    if (full() == zero)
      return bit(12) ? ebreak : 0;
    return typeI(Jalr, 0, bit(12) ? ra : zero, full(), 0);
  }

  std::uint32_t jump(unsigned link) const {
    const InstructionBits to{gatherSigned("b498a673215")};
    return to.field(20, 20) << 31 | to.field(10, 1) << 21 | to.field(11, 11) << 20 |
           to.field(19, 12) << 12 | link << 7 | Jal;
  }

  std::uint32_t quadrantOne(unsigned function) const {
    const std::uint32_t number = gatherSigned("5_____43210");
    switch (function) {
    case 0:
      return typeI(Immediate, 0, full(), full(), number);
    case 1:
      return isWide ? typeI(ImmediateWord, 0, full(), full(), number) : jump(ra);
    case 2:
      return typeI(Immediate, 0, full(), zero, number);
    case 3:
      if (full() == sp)
        return number == 0 ? 0 : typeI(Immediate, 0, sp, sp, gatherSigned("9_____46875"));
      // With no number, it is one of those that do nothing unless there is a shadow stack.
      return number == 0 ? typeI(Immediate, 0, zero, full(), 0) : number << 12 | full() << 7 | Lui;
    case 4:
      return arithmetic(number);
    case 5:
      return jump(zero);
    default:
      const InstructionBits to{gatherSigned("843___76215")};
      return typeR(Branch, function - 6, to.field(12, 12) << 6 | to.field(10, 5),
                   to.field(4, 1) << 1 | to.field(11, 11), high(), zero);
    }
  }

  std::uint32_t arithmetic(std::uint32_t number) const {
    if (field(11, 10) == 2)
      return typeI(Immediate, 7, high(), high(), number);
    if (field(11, 10) != 3)
      return typeI(Immediate, 5, high(), high(), field(10, 10) << 10 | (number & 63));
    constexpr std::array functions{0, 4, 6, 7};
    const unsigned which = field(6, 5);
    if (!bit(12))
      return typeR(Binary, functions[which], which == 0 ? 0x20 : 0, high(), high(), low());
    if (which < 2)
      return isWide ? typeR(BinaryWord, 0, which == 0 ? 0x20 : 0, high(), high(), low()) : 0;
    // Zcb: a product, or one of several extensions and `not`.
    if (which == 2)
      return typeR(Binary, 0, 1, high(), high(), low());
    if (field(4, 2) == 4)
      return typeR(BinaryWord, 0, 4, high(), high(), zero);
    return field(4, 2) == 0 ? typeI(Immediate, 7, high(), high(), 0xff)
                            : typeI(Immediate, 4, high(), high(), ~0U);
  }

  const bool isWide;
};

} // namespace

std::uint32_t expand(std::uint16_t halfword, bool isWide) {
  return Expander(halfword, isWide).run();
}

} // namespace clew::riscv
