// One form for every kind of unwind table: where each of a caller's registers comes from. It is a
// Rule with room for DWARF's expressions.
#pragma once

#include "unwinders/plans/fde_index.h"
#include "unwinders/plans/rule.h"

namespace clew {

/// How to compute a value from a frame's registers and memory.
struct Source {
  enum class Base : std::uint8_t { Lost, Register, Cfa, Expression };

  Base base = Base::Lost;
  Register reg = noRegister;
  std::int64_t offset = 0;
  /// Whether the value is `[base + offset] + addend`, and not `base + offset`.
  bool isLoaded = false;
  std::int64_t addend = 0;
  /// Points into the module's table.
  llvm::StringRef expression;
};

struct Recipe {
  /// Unless it is None, the other fields mean nothing.
  Reason unknown = Reason::None;
  bool isSignalFrame = false;
  Source cfa;
  Source returnAddress;
  /// The stack pointer is the CFA unless it is listed. Other registers keep their values.
  std::vector<std::pair<Register, Source>> registers;

  static Recipe of(const Rule &rule);
  static Recipe of(const FdeIndex::Entry &entry, Address address, const Architecture &architecture);
};

} // namespace clew
