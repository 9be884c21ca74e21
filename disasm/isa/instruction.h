// An instruction of any CPU, reduced to the few effects that bear on frames and control flow.
// Nothing here depends on the instruction's address, so one lifting serves every repeat of it.
#pragma once

#include "disasm/isa/architecture.h"

#include <llvm/ADT/ArrayRef.h>

#include <algorithm>
#include <array>

namespace clew {

/// Scratch values that last for one instruction.
inline constexpr Register temporary = 0xf0;
inline constexpr Register secondTemporary = 0xf1;
/// The instruction's own address; the same rounded down to a word; and to 256 MiB, as MIPS's
/// jumps count.
inline constexpr Register programCounter = 0xf2;
inline constexpr Register alignedProgramCounter = 0xf3;
inline constexpr Register programCounterRegion = 0xf4;

/// `base + (index << shift) + offset`. An absent register counts as zero.
struct Operand {
  Register base = noRegister;
  Register index = noRegister;
  std::uint8_t shift = 0;
  std::int64_t offset = 0;

  static Operand constant(std::int64_t value) { return {.offset = value}; }
  static Operand of(Register reg, std::int64_t offset = 0) {
    return {.base = reg, .offset = offset};
  }
  static Operand shifted(Register reg, unsigned shift) {
    return {.index = reg, .shift = static_cast<std::uint8_t>(shift)};
  }
  bool operator==(const Operand &) const = default;
};

struct Effect {
  enum class Kind : std::uint8_t {
    /// `target` gets a value that is not followed.
    Clobber,
    /// `target = operand`
    Assign,
    /// `target = source OP operand`
    Subtract,
    And,
    Or,
    ShiftRight,
    Multiply,
    /// `target = source + operand.offset * Architecture::vectorGranules`
    AddGranules,
    /// `target = source < operand`, unsigned.
    SetIfBelow,
    /// `target = [operand]`
    Load,
    /// `[operand] = source`, or something not followed if there is no source.
    Store,
    /// Later conditions are about `source` and `operand`; with no source, about something else.
    Compare,
  };

  Kind kind = Kind::Clobber;
  Register target = noRegister;
  Register source = noRegister;
  /// The bytes accessed, or that an assignment keeps. Zero is all of a pointer.
  std::uint8_t size = 0;
  /// How a narrow value is widened.
  bool isSigned = false;
  Operand operand;

  bool operator==(const Effect &) const = default;
};

/// Opposite conditions differ in the lowest bit. The order is that of ARM's encoding. A lifter may
/// give Overflow for any test that is not of the flags, as nothing is ever drawn from it.
enum class Condition : std::uint8_t {
  Equal,
  NotEqual,
  AboveOrEqual,
  Below,
  Negative,
  NotNegative,
  Overflow,
  NoOverflow,
  Above,
  BelowOrEqual,
  GreaterOrEqual,
  Less,
  Greater,
  LessOrEqual,
  Always,
  Never,
};

inline Condition opposite(Condition condition) {
  return static_cast<Condition>(static_cast<unsigned>(condition) ^ 1U);
}

enum class Control : std::uint8_t {
  Next,
  Jump,
  /// Also links: the analysis sets the link register or pushes, as the architecture says.
  Call,
  /// A jump in the form that compilers use to return.
  Return,
  SystemCall,
  /// A breakpoint: execution may or may not be meant to go on.
  Trap,
  Stop,
};

enum class ModeSwitch : std::uint8_t { Keep, Toggle, ByAddress };

enum class DelaySlot : std::uint8_t { None, Always, IfTaken };

enum class Carry : std::uint8_t { Changed, Kept, Cleared };

struct Instruction {
  llvm::ArrayRef<Effect> effects;
  /// Where control goes, read after the effects.
  Operand target;
  std::uint8_t size = 0;
  Control control = Control::Next;
  /// Whether control is transferred. The effects happen regardless.
  Condition condition = Condition::Always;
  /// Whether the instruction does anything at all.
  Condition predicate = Condition::Always;
  ModeSwitch modeSwitch = ModeSwitch::Keep;
  DelaySlot delaySlot = DelaySlot::None;
  /// Predicates that it lays on the instructions after it, as Thumb's `it` does.
  std::uint8_t governedCount = 0;
  std::array<Condition, 4> governed{};
  /// Says more of a Compare effect with no source: the flags, but for the carry, are those of
  /// comparing this register with zero after the effects. It lets a loop's rounds be counted.
  Register flagsOf = noRegister;
  Carry carry = Carry::Changed;
  /// Whether its transfer also restores the mode that an exception interrupted.
  bool endsException = false;
  /// Whether a call links through Architecture::secondLink.
  bool usesSecondLink = false;
  /// What assemblers and linkers fill gaps with.
  bool isPadding = false;
  /// Valid, but compilers do not emit it: a sign that the bytes are data.
  bool isUnusual = false;

  bool involvesPredicate() const { return predicate != Condition::Always || governedCount != 0; }
  bool writesTo(Register reg) const {
    return std::ranges::find(effects, reg, &Effect::target) != effects.end();
  }

  bool operator==(const Instruction &) const = default;
};

/// Where a transfer to `pointer` arrives, if it is made in mode `from`.
inline CodeAddress arrivalOf(const Architecture &abi, ModeSwitch modeSwitch, Mode from,
                             Address pointer) {
  CodeAddress arrival = abi.codeAddress(pointer);
  if (modeSwitch != ModeSwitch::ByAddress) {
    const bool isCompressed = (from == Mode::Compressed) != (modeSwitch == ModeSwitch::Toggle);
    arrival.mode = isCompressed ? Mode::Compressed : Mode::Standard;
  }
  return arrival;
}

} // namespace clew
