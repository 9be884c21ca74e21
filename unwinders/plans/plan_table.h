// What the analysis makes of an image: its functions, and a rule for each of their instructions.
#pragma once

#include "unwinders/plans/basis.h"
#include "unwinders/plans/rule.h"
#include "unwinders/plans/thunk.h"

#include <llvm/ADT/ArrayRef.h>

namespace clew {

/// A rule that holds from `start` to the next row or the end of the function.
///
/// A row may start inside a call instruction. It then describes the frame while the callee runs,
/// and is the one that an unwinder finds at the return address minus one.
struct Row {
  Address start = 0;
  /// The instruction that made the rule what it is; zero at a function's entry.
  Address cause = 0;
  /// An index into PlanTable::rules.
  std::uint32_t rule = 0;
  /// From RecoveryOptions::inspector.
  std::uint8_t note = 0;
  /// It is here and not in the rule, since code with proofs and code with none share rules.
  Basis basis = Basis::Proved;
};

/// A contiguous stretch of code. A part that the compiler split off is a Function of its own.
struct Function {
  AddressRange range;
  Mode mode = Mode::Standard;
  /// The file's own name for it, else "main" or "sub_<address>".
  std::string name;
  bool isNamedByFile = false;
  /// Sorted, the first at `range.start`. Neighbours may have the same rule.
  std::vector<Row> rows;
  /// Scratch registers that it leaves alone, and that a caller may keep its return address in.
  RegisterSet spares;
};

/// Instructions at which the compiler's table is proved wrong.
struct Correction {
  AddressRange range;
  /// What the table says, as an index into PlanTable::rules.
  std::uint32_t given = 0;
};

/// Bytes of code, by where their plans come from. Padding and data among the code are left out.
struct Coverage {
  std::uint64_t compiler = 0;
  std::uint64_t recovered = 0;
  std::uint64_t unknown = 0;
  /// The part of `recovered` that is not proved.
  std::uint64_t inferred = 0;
  /// Not bytes, but functions: those whose tables were corrected. They count under `compiler`.
  std::uint64_t corrected = 0;
};

struct PlanTable {
  /// Sorted and disjoint, from each other and from `compilerCovered`.
  std::vector<Function> functions;
  std::vector<Rule> rules;
  /// Where the compiler's CFI stays in charge: one Function, without rows, for each FDE. Sorted.
  std::vector<Function> compilerCovered;
  /// Literal pools and jump tables among the code. Sorted.
  std::vector<AddressRange> data;
  /// Sorted and disjoint. A Function starts wherever one of them does, and has its name.
  std::vector<Thunk> thunks;
  /// Sorted. Each lies in one of `functions`, which stands in for the whole of an FDE.
  std::vector<Correction> corrections;
  Coverage coverage;

  const Function *functionAt(Address address) const;
  const Function *compilerFunctionAt(Address address) const;
  const Function *anyFunctionAt(Address address) const {
    const Function *function = functionAt(address);
    return function ? function : compilerFunctionAt(address);
  }
  const Thunk *thunkAt(Address address) const;
  const Row *rowAt(Address address) const;

  const Correction *correctionAt(Address address) const;

  /// Puts each function of `other` in the place of the FDE that it is for, with its corrections.
  void replaceFdes(const PlanTable &other);
  /// Adds a function that `other` has, and its corrections, at the end.
  void append(const PlanTable &other, Function function);
  /// For readers that do not check a rule against the stack: they are to stop instead.
  void dropOpenDepths();
  /// Gives one address a rule, and leaves all others theirs.
  void setRule(Address address, Mode mode, const Rule &rule);
};

} // namespace clew
