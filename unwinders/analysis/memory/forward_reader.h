// Finds the rule in code whose entry is unknown, by following it on to a return. Whatever the
// return takes its address, the stack pointer and the saved registers from is where they are now.
#pragma once

#include "disasm/image/decoder.h"
#include "unwinders/analysis/machine/step.h"
#include "unwinders/plans/rule.h"

#include <llvm/ADT/DenseSet.h>

#include <deque>

namespace clew {

class ForwardReader {
public:
  struct Reading {
    Rule rule;
    /// The return that it follows from.
    Address exit = 0;
  };

  ForwardReader(const Image &image, Decoder &decoder);

  /// Takes the way with the fewest calls, since a call may never return. With `isAfterCall`, the
  /// rule is the one that holds while the call before `start` runs.
  std::optional<Reading> read(CodeAddress start, bool isAfterCall);

  /// All the code and data that the readings so far depend on.
  std::vector<AddressRange> consulted() const;

  /// Whether a jump to anywhere counts as a way out, with the return address in the link register.
  bool takesJumpsForTailCalls = false;

private:
  /// A value that exists at the start: a register's, or that of the memory at `address`. In a
  /// State it is a Fresh value, so that Machine can count from it.
  struct Source {
    Register reg = noRegister;
    Value address;

    bool operator==(const Source &) const = default;
  };

  using Slots = llvm::SmallVector<Slot, 8>;

  struct Path {
    CodeAddress at;
    State state;
    /// The memory that no longer holds what it did at the start.
    Slots overwritten;
    /// The stack pointer at the last call, and where that call returns to.
    Value topAtCall;
    Address lastReturnAddress = 0;
    /// What is taken to be true of the flags, and the predicates laid on the next instructions.
    Condition assumed = Condition::Always;
    Predicates predicates;
  };

  std::optional<Reading> follow(Path path);
  bool runs(const Instruction &instruction, Path &path);
  void execute(const Instruction &instruction, Address address, State &state, Slots &overwritten);
  void call(Path &path);
  std::optional<Rule> ruleAtReturn(const Instruction &exit, Address address, const Value &target,
                                   const Path &path) const;

  Value valueOf(const Source &source);
  const Source *sourceOf(const Value &value) const;
  std::optional<CfaRule> express(const Value &cfa) const;
  Location locate(const Value &value, const Value &cfa) const;

  const Architecture &abi;
  Decoder &decoder;
  Machine machine;
  /// Where the tags of sources begin, far from those that Machine makes from addresses.
  std::uint32_t firstTag = 0;
  std::vector<Source> sources;
  std::deque<Path> pending;
  llvm::DenseSet<std::pair<Address, unsigned>> visited;
  std::vector<AddressRange> code;
};

} // namespace clew
