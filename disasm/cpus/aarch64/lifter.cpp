// Lifts AArch64 by the classes of its encoding. Within a class the register written is always in
// the same field, so this also covers what Capstone 4 lacks: SVE, MTE, atomics, BTI and PAC.
#include "disasm/isa/lifter.h"

#include "disasm/cpus/aarch64/aarch64.h"
#include "disasm/isa/capstone.h"
#include "disasm/isa/encoding.h"

#include <llvm/Support/Endian.h>

namespace clew::aarch64 {
namespace {

using Kind = Effect::Kind;

/// Each `lift` function takes one class, and returns false for what is unallocated in it.
class Translation : InstructionBits {
public:
  Translation(std::uint32_t word, Lifting &out) : InstructionBits{word}, out(out) {}

  bool run() {
    if (is("...100"))
      return liftImmediate();
    if (is("...101"))
      return liftControl();
    if (is("....1.0"))
      return liftMemory();
    if (is("....101"))
      return liftRegisters();
    if (is("....111"))
      return liftVector();
    if (is("...0010") || is("1..0000"))
      return liftScalable();
    // `udf`. With no operand it is a word of zeros, which linkers put between sections.
    out.control = Control::Stop;
    out.isPadding = word == 0;
    out.isUnusual = true;
    return field(31, 16) == 0;
  }

private:
  bool liftImmediate();
  void liftBitfield();
  bool liftRegisters();
  bool liftControl();
  bool liftBranchToRegister();
  void liftSystem();
  bool liftMemory();
  bool liftSingle();
  bool liftPair();
  void liftExclusive();
  void liftStructures();
  void liftTags();
  bool liftVector();
  bool liftScalable();

  void addOrSubtract(Register target, Register source, Operand amount);
  Operand extended(unsigned shift);
  std::optional<std::int64_t> logicalImmediate() const;
  void move(bool isLoad, Register reg, Operand address, unsigned size, bool isSigned = false);
  template <class Access> void indexed(unsigned mode, std::int64_t offset, Access access) {
    const Register base = orStack(5);
    const bool isAfter = mode == 1;
    if (mode == 3)
      out.adjust(base, offset);
    access(Operand::of(base, mode % 2 == 0 ? offset : 0));
    if (isAfter)
      out.adjust(base, offset);
  }
  void branch(Control control, std::int64_t words, Condition condition = Condition::Always) {
    out.transfer(control, Operand::of(programCounter, 4 * words));
    out.condition = condition;
  }

  /// The register whose number starts at bit `low`. Number 31 is zero or the stack pointer.
  Register orZero(unsigned low) const { return orStack(low) == sp ? noRegister : orStack(low); }
  Register orStack(unsigned low) const { return field(low + 4, low); }
  static Register vector(unsigned number) {
    return number >= 8 && number < 16 ? d8 + number - 8 : noRegister;
  }
  /// The register that a load or store moves.
  Register moved(unsigned low) const { return bit(26) ? vector(orStack(low)) : orZero(low); }
  unsigned resultSize() const { return bit(31) ? 0 : 4; }

  Lifting &out;
};

void Translation::addOrSubtract(Register target, Register source, Operand amount) {
  const bool isSubtraction = bit(30);
  if (bit(29))
    out.compare(isSubtraction ? source : noRegister, amount);
  if (bit(29) && !isSubtraction && bit(31))
    out.flagsOf = target;
  if (amount.index == noRegister) {
    out.assign(target, Operand::of(source, isSubtraction ? -amount.offset : amount.offset),
               resultSize());
  } else if (!isSubtraction) {
    out.assign(target, {source, amount.index, amount.shift}, resultSize());
  } else {
    out.compute(Kind::Subtract, temporary, source, amount);
    out.assign(target, Operand::of(temporary), resultSize());
  }
}

/// A run of ones, rotated within an element, and repeated.
std::optional<std::int64_t> Translation::logicalImmediate() const {
  const unsigned size = std::bit_floor(field(22, 22) << 6 | (field(15, 10) ^ 0x3f));
  const unsigned ones = (field(15, 10) & (size - 1)) + 1;
  if (size < 2 || ones == size || (bit(22) && !bit(31)))
    return std::nullopt;
  auto bits = llvm::maskTrailingOnes<std::uint64_t>(ones);
  for (unsigned filled = size; filled < 64; filled *= 2)
    bits |= bits << filled;
  bits = std::rotr(bits, static_cast<int>(field(21, 16)));
  return bit(31) ? bits : llvm::Lo_32(bits);
}

bool Translation::liftImmediate() {
  if (is("...10000")) { // adr, adrp
    const std::int64_t distance = signedField(23, 5) * 4 + field(30, 29);
    if (bit(31))
      out.compute(Kind::And, temporary, programCounter, Operand::constant(-4096));
    out.assign(orZero(0), bit(31) ? Operand::of(temporary, distance * 4096)
                                  : Operand::of(programCounter, distance));
  } else if (is("...100010")) {
    addOrSubtract(bit(29) ? orZero(0) : orStack(0), orStack(5),
                  Operand::constant(field(21, 10) << (bit(22) ? 12 : 0)));
  } else if (is("1.01000110")) { // addg, subg: the tag does not move the address.
    addOrSubtract(orStack(0), orStack(5), Operand::constant(std::int64_t{16} * field(21, 16)));
  } else if (is("...100100")) { // and, orr, eor, ands
    const std::optional<std::int64_t> mask = logicalImmediate();
    if (!mask)
      return false;
    const Register target = is(".11") ? orZero(0) : orStack(0);
    if (is(".10"))
      out.clobber(target);
    else
      out.compute(is(".01") ? Kind::Or : Kind::And, target, orZero(5), Operand::constant(*mask));
    if (is(".11"))
      out.clobberFlags();
  } else if (is("...100101")) { // movn, movz, movk
    const unsigned shift = 16 * field(22, 21);
    const auto bits = static_cast<std::int64_t>(std::uint64_t{field(20, 5)} << shift);
    if (is(".11")) {
      out.compute(Kind::And, temporary, orZero(0),
                  Operand::constant(static_cast<std::int64_t>(~(0xffffULL << shift))));
      out.compute(Kind::Or, orZero(0), temporary, Operand::constant(bits));
    } else {
      out.assign(orZero(0), Operand::constant(bit(30) ? bits : ~bits), resultSize());
    }
    return !is(".01") && (bit(31) || shift < 32);
  } else {
    liftBitfield();
    return bit(31) == bit(22);
  }
  return true;
}

/// Only the shifts and extensions that an index into a table goes through are followed.
void Translation::liftBitfield() {
  const unsigned rotation = field(21, 16);
  const unsigned kept = field(15, 10) + 1;
  const unsigned shift = ((bit(31) ? 64 : 32) - rotation) % (bit(31) ? 64 : 32);
  const bool isWhole = kept == 8 || kept == 16 || kept == 32;
  if (!is("..0100110") || (rotation != 0 && rotation < kept) || (!isWhole && kept != rotation))
    return out.clobber(orZero(0));
  out.assign(temporary, Operand::of(orZero(5)), isWhole ? kept / 8 : 0, !bit(30));
  out.assign(orZero(0), Operand::shifted(temporary, shift), resultSize());
}

/// The second register of an instruction, extended as bits 15 to 13 say.
Operand Translation::extended(unsigned shift) {
  if (field(14, 13) == 3)
    return Operand::shifted(orZero(16), shift);
  out.assign(temporary, Operand::of(orZero(16)), 1U << field(14, 13), bit(15));
  return Operand::shifted(temporary, shift);
}

bool Translation::liftRegisters() {
  if (is("...01011001")) {
    addOrSubtract(bit(29) ? orZero(0) : orStack(0), orStack(5), extended(field(12, 10)));
    return field(12, 10) <= 4;
  }
  if (is("...01011000")) {
    addOrSubtract(orZero(0), orZero(5), Operand::shifted(orZero(16), field(15, 10)));
  } else if (is(".0101010000.....000000 11111")) { // mov
    out.assign(orZero(0), Operand::of(orZero(16)), resultSize());
  } else if (is("10001010000.....000000")) {
    out.compute(Kind::And, orZero(0), orZero(5), Operand::of(orZero(16)));
  } else if (is("10011010110.....000100")) { // irg
    out.assign(orStack(0), Operand::of(orStack(5)));
  } else if (is("11011010110 00001 0") && orZero(0) == lr) { // pacia, autia, xpaci and their kin
    if (!bit(14))
      out.adjust(signing, bit(12) ? -1 : 1);
  } else if (is("..111010010") || is("..111010000......0001") || is("..111010000.......0010")) {
    out.clobberFlags(); // ccmp, ccmn, rmif, setf
  } else {
    out.clobber(orZero(0));
    if (is(".1101010") || is("..101011") || is("..11"))
      out.clobberFlags();
    return !is("...01011..1") && !is(".1.11011") && !is("..111011");
  }
  return true;
}

bool Translation::liftControl() {
  if (is(".00101")) {
    branch(bit(31) ? Control::Call : Control::Jump, signedField(25, 0));
  } else if (is("01010100")) {
    branch(Control::Jump, signedField(23, 5),
           std::min(static_cast<Condition>(field(3, 0)), Condition::Always));
  } else if (is(".011010")) { // cbz, cbnz
    out.compare(orZero(0), Operand::constant(0));
    branch(Control::Jump, signedField(23, 5), bit(24) ? Condition::NotEqual : Condition::Equal);
  } else if (is(".011011")) { // tbz, tbnz
    branch(Control::Jump, signedField(18, 5), Condition::Overflow);
  } else if (is("11010100 000")) {
    out.control = field(4, 0) == 1 ? Control::SystemCall : Control::Next;
  } else if (is("11010100")) {
    // GCC's and clang's `__builtin_trap` are `brk` with these numbers.
    const bool isFinal = is("11010100 001") && (field(20, 5) == 1000 || field(20, 5) == 1);
    out.control = isFinal ? Control::Stop : Control::Trap;
    return field(4, 0) == 0;
  } else if (is("11010101 0")) {
    liftSystem();
  } else {
    return is("1101011 .... 11111 0000") && liftBranchToRegister();
  }
  return true;
}

bool Translation::liftBranchToRegister() {
  const bool isAuthenticated = bit(11);
  switch (field(23, 21)) {
  case 0:
    out.transfer(Control::Jump, Operand::of(orZero(5)));
    return true;
  case 1:
    out.transfer(Control::Call, Operand::of(orZero(5)));
    return true;
  case 2:
    if (isAuthenticated)
      out.adjust(signing, -1);
    out.transfer(Control::Return, Operand::of(isAuthenticated ? Register{lr} : orZero(5)));
    return true;
  default:
    out.control = Control::Stop;
    return is("1101011 010");
  }
}

void Translation::liftSystem() {
  if (bit(21)) // mrs, sysl
    return out.clobber(orZero(0));
  if (!is("11010101 00000011 0010"))
    return;
  const unsigned hint = field(11, 5);
  out.isPadding = hint == 0;
  // paciaz to pacibsp, then autiaz to autibsp. The link register still counts as the same value.
  if (hint >= 24 && hint < 32)
    out.adjust(signing, hint < 28 ? 1 : -1);
}

void Translation::move(bool isLoad, Register reg, Operand address, unsigned size, bool isSigned) {
  // Of a whole vector register, only the low half is its caller's.
  const unsigned followed = std::min(size, 8U);
  if (isLoad)
    return out.load(reg, address, followed, isSigned);
  if (size > followed)
    out.store(address, noRegister, size);
  if (size == followed || reg != noRegister)
    out.store(address, reg, followed);
}

bool Translation::liftMemory() {
  if (is("..111"))
    return liftSingle();
  if (is("..101"))
    return liftPair();
  if (is("..011.00")) { // From a literal pool.
    const bool isSigned = is("10011 0");
    if (!is("11"))
      move(true, moved(0), Operand::of(programCounter, 4 * signedField(23, 5)),
           isSigned ? 4 : 4U << field(31, 30), isSigned);
  } else if (is("..001000")) {
    liftExclusive();
  } else if (is("0.00110")) {
    liftStructures();
  } else if (is("11011001..1")) {
    liftTags();
  } else if (is("..011.01..0.........01")) { // The steps of memcpy and memset.
    for (const unsigned low : {0, 5, 16})
      out.clobber(orZero(low));
  } else if (is("..011001..0.........00")) { // ldapur, stlur
    move(field(23, 22) != 0, orZero(0), Operand::of(orStack(5), signedField(20, 12)),
         1U << field(31, 30), bit(23));
  } else {
    return false;
  }
  return true;
}

bool Translation::liftSingle() {
  const unsigned log2Size = field(31, 30) + (bit(26) && bit(23) ? 4 : 0);
  const bool isSigned = !bit(26) && bit(23);
  const auto access = [&](Operand address) {
    const bool isPrefetch = isSigned && log2Size == 3;
    if (!isPrefetch)
      move(bit(22) || isSigned, moved(0), address, 1U << log2Size, isSigned);
  };
  if (bit(24)) {
    access(Operand::of(orStack(5), field(21, 10) << log2Size));
  } else if (!bit(21)) {
    indexed(field(11, 10), signedField(20, 12), access);
  } else if (field(11, 10) == 2) {
    const Operand index = extended(bit(12) ? log2Size : 0);
    access({orStack(5), index.index, index.shift});
    return bit(14) && log2Size <= 4;
  } else { // The atomics, and ldraa.
    if (field(11, 10) == 3)
      out.clobber(orStack(5));
    out.clobber(orZero(0));
    return !bit(26) && (!bit(10) || log2Size == 3);
  }
  return log2Size <= 4;
}

bool Translation::liftPair() {
  const bool isTagged = is("0110100..0"); // stgp
  const unsigned wholeSize = bit(26) ? 4U << field(31, 30) : 4U << field(31, 31);
  const unsigned size = isTagged ? 8 : wholeSize;
  indexed(field(24, 23), signedField(21, 15) * (isTagged ? 16 : size), [&](Operand first) {
    const Operand second = Operand::of(first.base, first.offset + size);
    // A base that is also loaded must be loaded last.
    const bool isBaseFirst = moved(0) == first.base;
    if (isBaseFirst)
      move(bit(22), moved(10), second, size, bit(30));
    move(bit(22), moved(0), first, size, bit(30));
    if (!isBaseFirst)
      move(bit(22), moved(10), second, size, bit(30));
  });
  return !is("11");
}

void Translation::liftExclusive() {
  const bool isSwap = bit(21) && (bit(23) || !bit(31)); // cas, casp
  if (isSwap || (!bit(23) && !bit(22)))
    out.clobber(orZero(16));
  if (isSwap && !bit(23) && orStack(16) < lr)
    out.clobber(orStack(16) + 1);
  if (isSwap || !bit(22))
    return;
  out.clobber(orZero(0));
  if (bit(21))
    out.clobber(orZero(10));
}

/// ld1 to ld4, and st1 to st4. Hand-written code saves d8 to d15 with these.
void Translation::liftStructures() {
  constexpr std::array<unsigned, 16> lengths{4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
  const bool isOneLane = bit(24);
  const unsigned count =
      isOneLane ? 2 * field(13, 13) + field(21, 21) + 1 : lengths.at(field(15, 12));
  const unsigned size = bit(30) ? 16 : 8;
  const bool isPlain = !isOneLane && bit(13);
  for (unsigned each = 0; each < count; ++each) {
    const Register reg = vector((orStack(0) + each) % 32);
    if (isPlain)
      move(bit(22), reg, Operand::of(orStack(5), std::int64_t{each} * size), size);
    else if (bit(22))
      out.clobber(reg);
  }
  if (!bit(23))
    return;
  if (orZero(16) != noRegister)
    out.assign(orStack(5), {orStack(5), orZero(16)});
  else if (isOneLane)
    out.clobber(orStack(5));
  else
    out.adjust(orStack(5), std::int64_t{count} * size);
}

void Translation::liftTags() {
  if (field(11, 10) != 0) // stg and its kin
    indexed(field(11, 10), 16 * signedField(20, 12), [](Operand) {});
  else if (bit(22)) // ldg, ldgm
    out.clobber(orZero(0));
}

bool Translation::liftVector() {
  const bool isConversion = is(".0.11110..0") || is(".0.11110..1.....000000");
  if (is("10011110 01 1 00 11. 000000")) { // fmov, which can park a register in the other file.
    if (bit(16))
      out.assign(vector(orStack(0)), Operand::of(orZero(5)));
    else if (vector(orStack(5)) != noRegister)
      out.assign(orZero(0), Operand::of(vector(orStack(5))));
    else
      out.clobber(orZero(0));
  } else if (is("00011110..1.......1000") || is("00011110..1.........01")) { // fcmp, fccmp
    out.clobberFlags();
  } else if (isConversion) {
    const bool isToVector = field(18, 17) == 1 || field(18, 16) == 7;
    out.clobber(isToVector ? vector(orStack(0)) : orZero(0));
  } else if (is("0.001110000.....001.11")) { // smov, umov
    out.clobber(orZero(0));
  } else {
    out.clobber(vector(orStack(0)));
    return !bit(31) || is("11001110");
  }
  return true;
}

/// SVE and SME. Only addresses on the stack are counted in vector lengths.
bool Translation::liftScalable() {
  const bool isCount =
      is("00000100..1.....111") || is("00100101..100...10") || is("00100101..101...10001");
  if (is("00000100 0.1.....0101")) { // addvl, addpl
    // Bit 11 is for SME's own length.
    if (bit(11))
      out.clobber(orStack(0));
    else
      out.compute(Kind::AddGranules, orStack(0), orStack(16),
                  Operand::constant(signedField(10, 5) * (bit(22) ? 1 : 8)));
  } else if (isCount || is("00000100 101.....0101") || is("00000101..1.000.101")) {
    out.clobber(orZero(0));                                // cnt, inc, dec, rdvl, last
  } else if (is("0010010") && !is("00100101..1.....11")) { // These write predicates.
    out.clobberFlags();
  } else if (is("0000010") || is("01.0010") || is("0010010") || is("1010010") || is("1100010") ||
             (is("1000010") && !is("1000010110......000"))) {
    const bool isPredicate =
        is("00000101..1.....010") || is("01100101..0......1") || is("01100101..0100..001");
    out.clobber(isPredicate ? noRegister : vector(orStack(0)));
  }
  return true;
}

class AArch64Lifter final : public Lifter {
public:
  bool lift(llvm::ArrayRef<std::uint8_t> bytes, Mode mode, Lifting &out) override {
    out.size = 4;
    return mode == Mode::Standard && bytes.size() >= out.size &&
           Translation(llvm::support::endian::read32le(bytes.data()), out).run();
  }

  std::string print(llvm::ArrayRef<std::uint8_t> bytes, CodeAddress at) override {
    return Capstone(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN).print(bytes, at.address);
  }
};

} // namespace

std::unique_ptr<Lifter> makeLifter(const CodeFormat & /*format*/) {
  return std::make_unique<AArch64Lifter>();
}

} // namespace clew::aarch64
