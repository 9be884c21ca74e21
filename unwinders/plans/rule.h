// How to get from one instruction's frame to its caller's. Rules are plain values.
#pragma once

#include "disasm/isa/architecture.h"

#include <llvm/ADT/SmallVector.h>

namespace clew {

/// Why an instruction has no rule.
enum class Reason : std::uint8_t {
  None,
  /// Not a failure: the first frame of a process or thread has no caller.
  Outermost,
  Unreached,
  StackPointerLost,
  ReturnAddressLost,
  DependsOnFlags,
  Contradictory,
  TooLarge,
  /// Only in tables read from the compiler.
  Inexpressible,
  /// Only for addresses that are in no file.
  NoCode,
  NoWayOut,
  /// Only for one place, at one stop.
  FalseReturn,
  OtherMode,
};

/// A clause for people, such as "no path from a known function reaches it".
llvm::StringRef describe(Reason reason);
/// A stable word for programs, such as "unreached".
llvm::StringRef keyword(Reason reason);

/// The canonical frame address: the caller's stack pointer before its call.
struct CfaRule {
  Register base = noRegister;
  /// Whether the CFA is `[base + offset] + addend`, and not `base + offset`.
  bool isIndirect = false;
  std::int32_t offset = 0;
  std::int32_t addend = 0;
  /// Whether it is instead the value of `Rule::expressions[offset]`, as in code that runs in frames
  /// of more sizes than one.
  bool isExpression = false;

  auto operator<=>(const CfaRule &) const = default;
};

/// Where the value that a register had in the caller is now.
struct Location {
  enum class Kind : std::uint8_t {
    Lost,
    /// In register `base`.
    InRegister,
    /// In memory at `CFA + offset`.
    AtCfa,
    /// In memory at `base + offset`.
    AtRegister,
    // The rest come only from a compiler's table, or from the registers of one stop.
    /// The value `CFA + offset`.
    IsCfa,
    /// In memory at the value of `Rule::expressions[offset]`, or that value itself.
    AtExpression,
    IsExpression,
  };

  Kind kind = Kind::Lost;
  Register base = noRegister;
  std::int32_t offset = 0;

  auto operator<=>(const Location &) const = default;
};

struct SavedRegister {
  Register reg = noRegister;
  Location location;

  auto operator<=>(const SavedRegister &) const = default;
};

struct Rule {
  /// Unless it is None, a backtrace ends here and the other fields mean nothing.
  Reason unknown = Reason::None;
  /// Whether the caller was interrupted, so that its pc is exact and not a return address.
  bool isSignalFrame = false;
  /// Whether the top bits of the return address may hold a signature.
  bool isSigned = false;
  CfaRule cfa;
  Location returnAddress;
  /// Sorted by register. A callee-saved register that is not listed still has its caller's value.
  /// The stack pointer is the CFA, unless it is listed.
  llvm::SmallVector<SavedRegister, 10> saved;
  /// DWARF's operations.
  std::vector<std::string> expressions;

  static Rule unknownBecause(Reason reason) { return {.unknown = reason}; }
  /// The rule at the first instruction of any function.
  static Rule atEntry(const Architecture &architecture);

  bool givesCaller() const { return unknown == Reason::None; }
  /// Whether it does so with no expression for the CFA, as most formats and comparisons need.
  bool isPlain() const { return givesCaller() && !cfa.isExpression; }
  /// Returns its index.
  std::int32_t addExpression(llvm::StringRef operations);
  Location locationOf(Register reg) const;
  /// Whether the caller's link register has a value of its own, apart from the return address.
  bool listsLink(const Architecture &architecture) const;
  /// Whether it is for a handler that saves the interrupted registers itself.
  bool isTrapFrame(const Architecture &architecture) const;
  /// Whether the CFA is counted in vector lengths, and the same rule for a length that is known.
  bool isScalable(const Architecture &architecture) const;
  Rule withGranules(std::uint64_t granules, const Architecture &architecture) const;
  bool operator==(const Rule &) const = default;
};

struct RuleHash {
  std::size_t operator()(const Rule &rule) const;
};

/// On one line, such as "cfa=rsp+16 ra=[cfa-8] rbx=[cfa-16]" or "unknown: ...".
std::string describe(const Rule &rule, const Architecture &architecture);

} // namespace clew
