// Decodes MIPS16e, as 32-bit programs use it.
#include "disasm/cpus/mips/compressed.h"
#include "disasm/isa/encoding.h"

namespace clew::mips {
namespace {

using Decoded = CompressedInstruction;

/// Comparisons leave their result here, and the `bt` branches test it.
constexpr Register t8 = 24;

class Mips16 : InstructionBits {
public:
  Mips16(std::uint16_t halfword, std::optional<InstructionBits> extension)
      : InstructionBits{halfword, 16}, extension(extension) {}

  Decoded decode() const;

private:
  Decoded decodeSpecial() const;
  Decoded decodeFrame() const;
  Decoded decodeRegisters() const;

  /// An EXTEND prefix replaces the scaled field with 16 signed, unscaled bits.
  std::int64_t extendedOr(std::int64_t plain) const {
    if (!extension)
      return plain;
    return extension->signedField(4, 0) * 2048 + (extension->field(10, 5) << 5 | field(4, 0));
  }
  std::int64_t scaled(unsigned bits, std::int64_t scale) const {
    return extendedOr(field(bits - 1, 0) * scale);
  }
  Decoded access(const char *name, Decoded::Operation operation, unsigned size) const {
    return {name, operation, ry(), rx(), scaled(5, size), noRegister, size};
  }
  Decoded branch(const char *name, Register tested, Condition condition) const {
    const std::int64_t distance = 2 * extendedOr(signedField(tested == noRegister ? 10 : 7, 0));
    return {name, Branch, noRegister, tested, distance, noRegister, 4, {}, condition};
  }
  Decoded unextended(const Decoded &decoded) const { return extension ? Decoded{} : decoded; }
  Register rx() const { return shortRegister(field(10, 8)); }
  Register ry() const { return shortRegister(field(7, 5)); }

  std::optional<InstructionBits> extension;
};

Decoded Mips16::decode() const {
  switch (field(15, 11)) {
  case 0b00000:
    return {"addiu", Add, rx(), sp, scaled(8, 4)};
  case 0b00001:
    return {"addiu", Add, rx(), alignedProgramCounter, scaled(8, 4)};
  case 0b00010:
    return branch("b", noRegister, Condition::Always);
  case 0b00100:
    return branch("beqz", rx(), Condition::Equal);
  case 0b00101:
    return branch("bnez", rx(), Condition::NotEqual);
  case 0b00110: {
    const unsigned amount = extension ? extension->field(10, 6) : (field(4, 2) + 7) % 8 + 1;
    if (field(1, 0) == 0)
      return {"sll", ShiftLeft, rx(), ry(), amount};
    return {bit(0) ? "sra" : "srl", bit(1) ? Clobber : Invalid, rx(), ry(), amount};
  }
  case 0b01000: // Its extended immediate has only 15 bits, laid out differently.
    return {"addiu", bit(4) ? Invalid : Add, ry(), rx(),
            extension
                ? extension->signedField(3, 0) * 2048 + (extension->field(10, 4) << 4 | field(3, 0))
                : signedField(3, 0)};
  case 0b01001:
    return {"addiu", Add, rx(), rx(), extendedOr(signedField(7, 0))};
  case 0b01010:
    return {"slti", Clobber, t8, rx(), scaled(8, 1)};
  case 0b01011:
    return {"sltiu", SetIfBelow, t8, rx(), scaled(8, 1)};
  case 0b01100:
    return decodeSpecial();
  case 0b01101:
    return {"li", Add, rx(), noRegister, scaled(8, 1) & 0xffff};
  case 0b01110:
    return {"cmpi", Clobber, t8, rx(), scaled(8, 1) & 0xffff};
  case 0b10000:
    return access("lb", Load, 1);
  case 0b10001:
    return access("lh", Load, 2);
  case 0b10010:
    return {"lw", Load, rx(), sp, scaled(8, 4)};
  case 0b10011:
    return access("lw", Load, 4);
  case 0b10100:
    return access("lbu", LoadUnsigned, 1);
  case 0b10101:
    return access("lhu", LoadUnsigned, 2);
  case 0b10110:
    return {"lw", Load, rx(), alignedProgramCounter, scaled(8, 4)};
  case 0b11000:
    return access("sb", Store, 1);
  case 0b11001:
    return access("sh", Store, 2);
  case 0b11010:
    return {"sw", Store, rx(), sp, scaled(8, 4)};
  case 0b11011:
    return access("sw", Store, 4);
  case 0b11100:
    if (!bit(0))
      return {};
    return unextended({bit(1) ? "subu" : "addu",
                       bit(1) ? Subtract : Add,
                       shortRegister(field(4, 2)),
                       rx(),
                       {},
                       ry()});
  case 0b11101:
    return unextended(decodeRegisters());
  default:
    return {};
  }
}

Decoded Mips16::decodeSpecial() const {
  switch (field(10, 8)) {
  case 0b000:
    return branch("bteqz", t8, Condition::Equal);
  case 0b001:
    return branch("btnez", t8, Condition::NotEqual);
  case 0b010:
    return {"sw", Store, ra, sp, scaled(8, 4)};
  case 0b011:
    return {"addiu", Add, sp, sp, extendedOr(8 * signedField(7, 0))};
  case 0b100:
    return decodeFrame();
  case 0b101:
    return unextended({"move", Add, static_cast<Register>(field(4, 3) << 3 | field(7, 5)),
                       shortRegister(field(2, 0))});
  case 0b111:
    return unextended({"move", Add, ry(), static_cast<Register>(field(4, 0))});
  default:
    return {};
  }
}

/// `save` also puts arguments in their caller's frame, which no rule depends on.
Decoded Mips16::decodeFrame() const {
  const InstructionBits more = extension.value_or(InstructionBits{});
  const unsigned units = more.field(7, 4) << 4 | field(3, 0);
  Decoded frame{bit(7) ? "save" : "restore", bit(7) ? Save : Restore};
  frame.immediate = units == 0 && !extension ? 128 : 8 * units;
  if (bit(6))
    frame.list.push_back(ra);
  for (unsigned extra = more.field(10, 8); extra != 0; --extra)
    frame.list.push_back(extra == 7 ? unsigned{fp} : s0 + 1 + extra);
  if (bit(4))
    frame.list.push_back(s0 + 1);
  if (bit(5))
    frame.list.push_back(s0);
  // How many of the argument registers are kept as if they were callee-saved.
  constexpr std::array<unsigned, 16> kept{0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 4, 0, 1, 0, 0};
  for (unsigned each = 0; each < kept.at(more.field(3, 0)); ++each)
    frame.list.push_back(a3 - each);
  return more.field(3, 0) == 0b1111 ? Decoded{} : frame;
}

Decoded Mips16::decodeRegisters() const {
  switch (field(4, 0)) {
  case 0b00000: {
    constexpr std::array names{"jr", "jalr", "jrc", "jalrc"};
    if (bit(5) && (bit(6) || field(10, 8) != 0))
      return {};
    return {.name = names.at(field(7, 6)),
            .operation = JumpToRegister,
            .source = bit(5) ? Register{ra} : rx(),
            .links = bit(6),
            .hasDelaySlot = !bit(7)};
  }
  case 0b00001:
  case 0b00101:
    return {bit(2) ? "break" : "sdbbp", Trap};
  case 0b00010:
  case 0b01010:
    return {bit(3) ? "cmp" : "slt", Clobber, t8, rx(), {}, ry()};
  case 0b00011:
    return {"sltu", SetIfBelow, t8, rx(), {}, ry()};
  case 0b00100:
  case 0b00110:
  case 0b00111:
    return {std::array{"sllv", "", "srlv", "srav"}.at(field(1, 0)), Clobber, ry(), rx()};
  case 0b01011:
    return {"neg", Subtract, rx(), noRegister, {}, ry()};
  case 0b01100:
  case 0b01101:
    return {bit(0) ? "or" : "and", bit(0) ? Or : And, rx(), rx(), {}, ry()};
  case 0b01110:
  case 0b01111:
    return {bit(0) ? "not" : "xor", Clobber, rx(), ry()};
  case 0b10000:
  case 0b10010:
    return {bit(1) ? "mflo" : "mfhi", field(7, 5) == 0 ? Clobber : Invalid, rx()};
  case 0b10001:
    if (field(7, 6) == 0)
      return {bit(5) ? "zeh" : "zeb", And, rx(), rx(), bit(5) ? 0xffff : 0xff};
    return {bit(5) ? "seh" : "seb", bit(6) ? Invalid : Clobber, rx()};
  default:
    return {std::array{"mult", "multu", "div", "divu"}.at(field(1, 0)),
            field(4, 2) == 0b110 ? Other : Invalid, rx(), ry()};
  }
}

} // namespace

CompressedInstruction decodeMips16(std::uint16_t first, std::uint16_t second) {
  const InstructionBits bits{first, 16};
  if (bits.is("00011"))
    return {.name = bits.bit(10) ? "jalx" : "jal",
            .operation = JumpInRegion,
            .immediate = (bits.field(4, 0) << 21 | bits.field(9, 5) << 16 | second) << 2,
            .width = 28,
            .links = true,
            .hasDelaySlot = true,
            .switchesMode = bits.bit(10),
            .size = 4};
  if (bits.is("11110")) {
    Decoded extended = Mips16(second, bits).decode();
    extended.size = 4;
    return extended;
  }
  Decoded decoded = Mips16(first, std::nullopt).decode();
  // The assembler's `nop`, and the linker's zeros.
  decoded.isPadding = first == 0x6500 || first == 0;
  return decoded;
}

} // namespace clew::mips
