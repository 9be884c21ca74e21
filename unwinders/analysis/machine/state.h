// All that is known at one instruction: the registers, and the stack slots worth following.
#pragma once

#include "disasm/isa/instruction.h"
#include "unwinders/analysis/machine/value.h"

#include <llvm/ADT/SmallVector.h>

namespace clew {

struct Slot {
  /// An Entry or Fresh value.
  Value address;
  Value value;
  /// A whole word, so that slots have no padding and compare as bytes.
  std::uint64_t size = 0;

  bool operator==(const Slot &) const = default;
  bool overlaps(const Value &start, unsigned length) const {
    const std::uint64_t distance = std::uint64_t(address.offset) - start.offset;
    return (distance < length || -distance < size) && address.hasBaseOf(start);
  }
};

/// What the condition flags are about.
struct Comparison {
  /// Each is noRegister if it is absent or has changed since.
  Register left = noRegister;
  Register right = noRegister;
  /// The register that holds `left < bound`, on CPUs without flags.
  Register result = noRegister;
  /// Whether the flags now test `result` against zero.
  bool isOfResult = false;
  bool hasBound = false;
  /// Whether the bound was on the left, and `left` is in truth the right.
  bool isMirrored = false;
  std::uint16_t bound = 0;

  void forget(Register reg) {
    if (left == reg)
      left = noRegister;
    if (right == reg)
      right = noRegister;
    if (result == reg)
      result = noRegister;
  }
  bool operator==(const Comparison &) const = default;
};

/// A set of conditions.
using Conditions = std::uint16_t;

inline Conditions only(Condition condition) { return 1U << static_cast<unsigned>(condition); }

struct State {
  /// As at the first instruction of the function at `start`.
  static State atEntry(const Architecture &architecture, CodeAddress start);
  /// The same for code that finds its return address in `link`: Architecture::secondLink, or
  /// Architecture::trapLink.
  static State linkedThrough(Register link, const Architecture &architecture, CodeAddress start);

  const Value &operator[](Register reg) const { return registers[reg]; }
  const Slot *slotAt(const Value &address) const;
  /// The first slot that was given `value`.
  const Slot *slotHolding(const Value &value) const;
  /// Whether `value` is in some register or slot.
  bool holds(const Value &value) const;
  /// Whether some one register or slot holds `value` both here and in `other`.
  bool sharesPlaceOf(const Value &value, const State &other) const;
  /// Whether the two are alike in all that a rule is read from.
  bool hasFrameOf(const State &other) const;
  /// Puts the entry value of `reg` back in it, and in no slot.
  void unsave(Register reg);
  /// Keeps what `other` agrees with, at the instruction `where`. Returns whether anything was lost.
  bool join(const State &other, Register stackPointer, Address where);

  llvm::SmallVector<Value, 48> registers;
  /// In the order that they were written.
  llvm::SmallVector<Slot, 14> slots;
  Comparison comparison;
  /// The bound that the latest range check on this path set on something: a hint of the length of
  /// a jump table whose index could not be followed. Zero if there is none.
  std::uint16_t guard = 0;
  /// What the flags are known to say. Only an Unroller works that out.
  Conditions holding = 0;
  bool isOutermost = false;
  /// As for linkedThrough. That register and the link register have then changed names: the entry
  /// value of the link register is still the return address.
  Register link = noRegister;
};

} // namespace clew
