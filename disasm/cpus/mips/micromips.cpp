// Decodes microMIPS32 before release 6. Capstone 4 lacks its floating-point instructions.
#include "disasm/cpus/mips/compressed.h"
#include "disasm/isa/encoding.h"

namespace clew::mips {
namespace {

using Decoded = CompressedInstruction;

Decoded branch(const char *name, std::int64_t halfwords, Condition condition = Condition::Always,
               Register left = noRegister, Register right = noRegister) {
  Decoded decoded{name, Branch, noRegister, left, 2 * halfwords, right, 4, {}, condition};
  decoded.hasDelaySlot = true;
  return decoded;
}

Decoded jumpTo(const char *name, Register reg, bool links, bool hasDelaySlot = true) {
  return {.name = name,
          .operation = JumpToRegister,
          .source = reg,
          .links = links,
          .hasDelaySlot = hasDelaySlot};
}

/// The first `count` of s0 to s7 and fp, and perhaps ra.
Decoded multiple(bool isStore, Register base, std::int64_t offset, unsigned count, bool hasRa) {
  Decoded decoded{isStore ? "swm" : "lwm", isStore ? StoreList : LoadList, noRegister, base,
                  offset};
  for (unsigned each = 0; each < count; ++each)
    decoded.list.push_back(each < 8 ? s0 + each : unsigned{fp});
  if (hasRa)
    decoded.list.push_back(ra);
  return count > 9 || decoded.list.empty() ? Decoded{} : decoded;
}

class Short : InstructionBits {
public:
  explicit Short(std::uint16_t halfword) : InstructionBits{halfword, 16} {}

  Decoded decode() const;

private:
  Decoded decodePoolC() const;
  Decoded decodeMovePair() const;
  Decoded access(const char *name, Decoded::Operation operation, unsigned size) const {
    const Register reg = operation == Store && field(9, 7) == 0 ? Register{zero} : low(7);
    const bool isBefore = operation == LoadUnsigned && size == 1 && field(3, 0) == 15;
    return {name,       operation, reg, low(4), isBefore ? -1 : std::int64_t{size} * field(3, 0),
            noRegister, size};
  }
  /// The register in the three or five bits that start at `index`.
  Register low(unsigned index) const { return shortRegister(field(index + 2, index)); }
  Register any(unsigned index) const { return field(index + 4, index); }
};

Decoded Short::decode() const {
  switch (field(15, 10)) {
  case 0x01:
    return {bit(0) ? "subu" : "addu", bit(0) ? Subtract : Add, low(7), low(1), {}, low(4)};
  case 0x02:
    return access("lbu", LoadUnsigned, 1);
  case 0x03:
    return {"move", Add, any(5), any(0)};
  case 0x09:
    return {bit(0) ? "srl" : "sll", bit(0) ? Clobber : ShiftLeft, low(7), low(4),
            (field(3, 1) + 7) % 8 + 1};
  case 0x0a:
    return access("lhu", LoadUnsigned, 2);
  case 0x0b: {
    constexpr std::array masks{128, 1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 63, 64, 255, 32768, 65535};
    return {"andi", And, low(7), low(4), masks.at(field(3, 0))};
  }
  case 0x11:
    return decodePoolC();
  case 0x12:
    return {"lw", Load, any(5), sp, 4 * field(4, 0)};
  case 0x13: {
    if (!bit(0))
      return {"addiu", Add, any(5), any(5), signedField(4, 1)};
    // The four smallest amounts would be useless, and stand for four more beyond the largest.
    const std::int64_t words = signedField(9, 1);
    const std::int64_t beyond = words < 0 ? words - 256 : words + 256;
    return {"addiu", Add, sp, sp, 4 * (words >= -2 && words < 2 ? beyond : words)};
  }
  case 0x19:
    return {"lw", Load, low(7), gp, 4 * signedField(6, 0)};
  case 0x1a:
    return access("lw", Load, 4);
  case 0x1b:
    if (bit(0))
      return {"addiu", Add, low(7), sp, 4 * field(6, 1)};
    return {"addiu", Add, low(7), low(4), std::array{1, 4, 8, 12, 16, 20, 24, -1}.at(field(3, 1))};
  case 0x21:
    return decodeMovePair();
  case 0x22:
    return access("sb", Store, 1);
  case 0x23:
    return branch("beqz", signedField(6, 0), Condition::Equal, low(7));
  case 0x2a:
    return access("sh", Store, 2);
  case 0x2b:
    return branch("bnez", signedField(6, 0), Condition::NotEqual, low(7));
  case 0x32:
    return {"sw", Store, any(5), sp, 4 * field(4, 0)};
  case 0x33:
    return branch("b", signedField(9, 0));
  case 0x3a:
    return access("sw", Store, 4);
  case 0x3b:
    return {"li", Add, low(7), noRegister, std::int64_t{(field(6, 0) + 1) % 128} - 1};
  default:
    return {};
  }
}

Decoded Short::decodePoolC() const {
  if (is("...... 000"))
    return {bit(6) ? "xor" : "not", Clobber, low(3), low(0)};
  if (is("...... 001"))
    return {bit(6) ? "or" : "and", bit(6) ? Or : And, low(3), low(3), {}, low(0)};
  if (is("...... 010"))
    return multiple(bit(6), sp, std::int64_t{4} * field(3, 0), field(5, 4) + 1, true);
  if (is("...... 011"))
    return jumpTo(std::array{"jr", "jrc", "jalr", "jalrs"}.at(field(6, 5)), any(0), bit(6),
                  field(6, 5) != 1);
  if (is("...... 100.0"))
    return {bit(6) ? "mflo" : "mfhi", Clobber, any(0)};
  if (is("...... 101.00"))
    return {bit(6) ? "sdbbp" : "break", Trap};
  if (is("...... 11000"))
    return {"jraddiusp", JumpToRegister, noRegister, ra, 4 * field(4, 0)};
  return {};
}

Decoded Short::decodeMovePair() const {
  constexpr std::array<Register, 8> firsts{5, 5, 6, 4, 4, 4, 4, 4};
  constexpr std::array<Register, 8> seconds{6, 7, 7, 21, 22, 5, 6, 7};
  constexpr std::array<Register, 8> sources{0, 17, 2, 3, 16, 18, 19, 20};
  return {.name = "movep",
          .operation = bit(0) ? Invalid : MovePair,
          .source = sources.at(field(3, 1)),
          .second = sources.at(field(6, 4)),
          .list = {firsts.at(field(9, 7)), seconds.at(field(9, 7))}};
}

class Long : InstructionBits {
public:
  explicit Long(std::uint32_t word) : InstructionBits{word} {}

  Decoded decode() const;

private:
  Decoded decodePoolA() const;
  Decoded decodePoolAxf() const;
  Decoded decodePoolB() const;
  Decoded decodePoolC() const;
  Decoded decodePoolF() const;
  Decoded decodePoolI() const;
  Decoded withOffset(const char *name, Decoded::Operation operation, unsigned size = 4) const {
    return {name, operation, rt(), rs(), signedField(15, 0), noRegister, size};
  }
  Decoded jump(const char *name, bool links, bool switchesMode = false) const {
    return {.name = name,
            .operation = JumpInRegion,
            .immediate = field(25, 0) << (switchesMode ? 2 : 1),
            .width = switchesMode ? 28U : 27U,
            .links = links,
            .hasDelaySlot = true,
            .switchesMode = switchesMode};
  }
  Register rt() const { return field(25, 21); }
  Register rs() const { return field(20, 16); }
  Register rd() const { return field(15, 11); }
  static Register floating(Register number) { return firstFloat + number; }
};

Decoded Long::decode() const {
  switch (field(31, 26)) {
  case 0x00:
    return decodePoolA();
  case 0x04:
  case 0x0c:
    return withOffset(bit(29) ? "addiu" : "addi", Add);
  case 0x05:
  case 0x0d:
    return withOffset(bit(29) ? "lhu" : "lbu", LoadUnsigned, bit(29) ? 2 : 1);
  case 0x06:
  case 0x0e:
    return withOffset(bit(29) ? "sh" : "sb", Store, bit(29) ? 2 : 1);
  case 0x07:
  case 0x0f:
    return withOffset(bit(29) ? "lh" : "lb", Load, bit(29) ? 2 : 1);
  case 0x08:
    return decodePoolB();
  case 0x10:
    return decodePoolI();
  case 0x14:
    return {"ori", Or, rt(), rs(), field(15, 0)};
  case 0x15:
    return decodePoolF();
  case 0x18:
    return decodePoolC();
  case 0x1c:
    return {"xori", Clobber, rt(), rs(), field(15, 0)};
  case 0x1d:
    return jump("jals", true);
  case 0x1e:
    return {"addiu", Add, shortRegister(field(25, 23)), alignedProgramCounter,
            4 * signedField(22, 0)};
  case 0x24:
    return withOffset("slti", Clobber);
  case 0x25:
    return branch("beq", signedField(15, 0), rs() == rt() ? Condition::Always : Condition::Equal,
                  rs(), rt());
  case 0x26:
  case 0x27:
  case 0x2e:
  case 0x2f: {
    constexpr std::array names{"swc1", "lwc1", "sdc1", "ldc1"};
    Decoded decoded = withOffset(names.at(2 * field(29, 29) + field(26, 26)),
                                 bit(26) ? Load : Store, bit(29) ? 8 : 4);
    decoded.target = floating(rt());
    return decoded;
  }
  case 0x2c:
    return withOffset("sltiu", SetIfBelow);
  case 0x2d:
    return branch("bne", signedField(15, 0), Condition::NotEqual, rs(), rt());
  case 0x34:
    return {"andi", And, rt(), rs(), field(15, 0)};
  case 0x35:
    return jump("j", false);
  case 0x3c:
    return jump("jalx", true, true);
  case 0x3d:
    return jump("jal", true);
  case 0x3e:
    return withOffset("sw", Store);
  case 0x3f:
    return withOffset("lw", Load);
  default:
    return {};
  }
}

Decoded Long::decodePoolA() const {
  const unsigned kind = field(10, 6);
  switch (field(5, 0)) {
  case 0x00:
    if (kind == 0)
      return {"sll", ShiftLeft, rt(), rs(), rd()};
    return {std::array{"", "srl", "sra", "rotr"}.at(kind % 4), kind < 4 ? Clobber : Invalid, rt(),
            rs(), rd()};
  case 0x07:
    return {"break", Trap};
  case 0x0c:
  case 0x2c:
    return {bit(5) ? "ext" : "ins", Clobber, rt(), rs()};
  case 0x10: {
    constexpr std::array names{"sllv", "srlv", "srav", "rotrv", "add", "addu", "sub", "subu",
                               "mul",  "and",  "or",   "nor",   "xor", "slt",  "sltu"};
    constexpr std::array operations{Clobber, Clobber,  Clobber,  Clobber, Add,
                                    Add,     Subtract, Subtract, Clobber, And,
                                    Or,      Clobber,  Clobber,  Clobber, SetIfBelow};
    if (kind >= names.size())
      return {};
    return {names.at(kind), operations.at(kind), rd(), rs(), {}, rt()};
  }
  case 0x18:
    if (kind == 4)
      return {"lwxs", Load, rd(), rs(), {}, rt()};
    return {bit(6) ? "movz" : "movn", kind < 2 ? Clobber : Invalid, rd(), rs(), {}, rt()};
  case 0x3c:
    return decodePoolAxf();
  default:
    // The DSP extension writes one field or the other.
    if (field(2, 0) != 5)
      return {};
    return {"(dsp)", Clobber, field(5, 0) == 0x35 ? rt() : rd()};
  }
}

Decoded Long::decodePoolAxf() const {
  const InstructionBits function{field(15, 6), 10};
  if (function.is("0.0. 111100"))
    return jumpTo(rt() == ra ? "jalr" : "jr", rs(), rt() == ra);
  if (function.is("1000 101101"))
    return {"syscall", SystemCall};
  if (function.is("1101 101101"))
    return {"sdbbp", Trap};
  if (function.is("111. 001101"))
    return {bit(12) ? "eret" : "deret", Stop};
  // Comparing a register with itself is how compilers abort. No breakpoint is written so.
  if (function.is(".... ...000"))
    return {field(11, 9) == 0 ? "teq" : "(trap)", field(11, 9) == 0 && rs() == rt() ? Stop : Other,
            rs(), rt()};
  if (function.is("000. 110101") || function.is("...0 000001") || function.is("010. 011101"))
    return {"(move from)", Clobber, rs()};
  if (function.is("1... 101100") || function.is("001. 110101") || function.is(".... 101101") ||
      function.is(".... .01011"))
    return {"(special)", Other};
  return {"(unary)", Clobber, rt(), rs()};
}

Decoded Long::decodePoolB() const {
  switch (field(14, 12)) {
  case 0:
  case 6:
    return {bit(14) ? "cache" : "(coprocessor 2)", Other};
  case 1:
    return {.name = bit(15) ? "swp" : "lwp",
            .operation = rt() == ra ? Invalid : (bit(15) ? StoreList : LoadList),
            .source = rs(),
            .immediate = signedField(11, 0),
            .list = {rt(), static_cast<Register>(rt() + 1)}};
  case 5:
    return multiple(bit(15), rs(), signedField(11, 0), field(24, 21), bit(25));
  default:
    return {};
  }
}

Decoded Long::decodePoolC() const {
  constexpr std::array names{"lwl", "lwr", "pref", "ll", "swl", "swr", "(eva)", "sc"};
  const unsigned kind = field(15, 15) << 2 | field(13, 12);
  const bool writes = kind < 2 || kind % 4 == 3;
  if (bit(14))
    return {"(eva)", field(15, 12) == 6 ? Clobber : Invalid, rt(), rs()};
  return {names.at(kind), writes ? Clobber : Other, rt(), rs(), signedField(11, 0)};
}

Decoded Long::decodePoolF() const {
  const char *const name = "(floating-point)";
  const InstructionBits function{field(15, 0), 16};
  if (function.is("00.. 0000 0011 1011") && field(13, 12) != 0)
    return {bit(13) ? "mfc1" : "cfc1", Clobber, rt(), floating(rs())};
  if (function.is("001. 1000 0011 1011"))
    return {"mtc1", Clobber, floating(rs()), rt()};
  if (function.is(".... .001 0111 1011"))
    return {bit(11) ? "movt" : "movf", Clobber, rt(), rs()};
  // ctc1, the comparisons, and the indexed stores.
  if (function.is("0001 1000 0011 1011") || field(5, 0) == 0x3c || field(6, 0) == 0x08)
    return {name, Other};
  return {name, Clobber, floating(field(5, 0) == 0x3b ? rt() : rd())};
}

Decoded Long::decodePoolI() const {
  const std::int64_t offset = signedField(15, 0);
  // The analysis draws nothing from tests of sign or of flags, so any condition stands for them.
  Decoded decoded = branch("", offset, Condition::Negative, rs());
  switch (rt()) {
  case 0x00:
  case 0x02:
  case 0x04:
  case 0x06:
    decoded.name = std::array{"bltz", "bgez", "blez", "bgtz"}.at(rt() / 2);
    if (rt() == 0x02 && rs() == zero)
      decoded.condition = Condition::Always;
    return decoded;
  case 0x01:
  case 0x03:
  case 0x11:
  case 0x13:
    // On $zero, `bltzal` never branches: it is the way to read the program counter.
    if (rs() == zero && !bit(22))
      return {"nal", Add, ra, programCounter, bit(25) ? 7 : 9};
    decoded.name = bit(22) ? "bgezal" : "bltzal";
    decoded.links = true;
    decoded.condition = rs() == zero ? Condition::Always : decoded.condition;
    return decoded;
  case 0x05:
  case 0x07:
    decoded.name = bit(22) ? "beqzc" : "bnezc";
    decoded.condition = bit(22) ? Condition::Equal : Condition::NotEqual;
    if (bit(22) && rs() == zero)
      decoded.condition = Condition::Always;
    decoded.hasDelaySlot = false;
    return decoded;
  case 0x0d:
    return {"lui", Add, rs(), noRegister, offset * 0x10000};
  case 0x1b:
  case 0x1c:
  case 0x1d:
    return branch(std::array{"bposge32", "bc1f", "bc1t"}.at(rt() - 0x1b), offset,
                  Condition::Negative);
  default:
    return {rt() == 0x10 ? "synci" : "(trap)", rt() <= 0x10 ? Other : Invalid, rs()};
  }
}

} // namespace

CompressedInstruction decodeMicroMips(std::uint16_t first, std::uint16_t second) {
  const unsigned column = first >> 10 & 7;
  const bool isShort = column >= 1 && column <= 3;
  Decoded decoded = isShort ? Short(first).decode() : Long(unsigned{first} << 16 | second).decode();
  decoded.size = isShort ? 2 : 4;
  decoded.isPadding = first == 0x0c00 || (first == 0 && second == 0);
  return decoded;
}

} // namespace clew::mips
