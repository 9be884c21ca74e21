// The result of following the code from one start.
#pragma once

#include "unwinders/analysis/machine/machine.h"
#include "unwinders/plans/basis.h"
#include "unwinders/plans/rule.h"

#include <functional>

namespace clew {

/// Consecutive instructions with one rule.
struct Span {
  AddressRange range;
  Address cause = 0;
  /// An index into Body::rules.
  std::uint32_t rule = 0;
  std::uint8_t note = 0;
  Mode mode = Mode::Standard;
  Basis basis = Basis::Proved;
};

/// Sees the state and rule at each instruction, and leaves a note that ends up in its Row.
using Inspector = std::function<std::uint8_t(Address, const State &, const Rule &)>;

/// Where following starts.
struct Origin {
  CodeAddress address;
  State state;
  RegisterUse registerUse;
};

/// A state from which control may go on to code that no known edge leads to.
struct OpenEdge {
  enum class Kind : std::uint8_t {
    /// A jump whose targets are not all known.
    Jump,
    /// A call or trap that was taken not to come back; `origin.address` follows it.
    DeadEnd,
    /// The frame as it is between calls, which is what a landing pad finds. A body that runs on
    /// through tail calls has several, and `origin.address` is where each one's function starts.
    Frame,
  };

  Kind kind;
  Origin origin;
};

/// Whether the code makes sense, given the state that it was assumed to start in.
struct Evidence {
  /// Ways out that find the frame exactly as it should be: returns, tail calls, and edges into
  /// code whose rule agrees.
  unsigned confirmations = 0;
  unsigned contradictions = 0;
  /// How many of those are with settled code, which may itself be a misreading.
  unsigned clashes = 0;
  /// Bytes that are no instruction, and instructions that a compiler would not emit.
  unsigned invalid = 0;
  unsigned unusual = 0;
  /// Whether it returns with the stack as it should be, whatever became of the other registers.
  bool returns = false;
  /// Breaches of the ABI that hand-written code gets away with, such as a misaligned call.
  unsigned oddities = 0;
  unsigned openJumps = 0;
  /// Whether it overwrites a callee-saved register that it has not saved.
  bool losesRegisters = false;
  /// Whether the stack pointer rises above the caller's.
  bool popsTooMuch = false;
  bool isProfilingHook = false;
  /// Whether it comes to the return from a trap, on a CPU with an Architecture::trapLink.
  bool endsTrap = false;
  /// Whether it returns as the handler of an exception does, into another mode of the CPU.
  bool isHandler = false;
  /// How far the stack pointer was above where the first contradiction needed it.
  std::optional<std::int64_t> stackError;
  /// What it saves although the state that it started in had that saved already.
  RegisterSet savesAgain;
  /// How far the stack pointer was above its entry value at a jump to somewhere unknown.
  unsigned poppedBeforeJump = 0;
  /// The first address in settled code that was reached, other than by a tail call.
  std::optional<Address> rejoins;

  /// Many confirmations outweigh one stray path, such as a misread table entry.
  bool isConsistent() const {
    return contradictions == 0 && 8 * (invalid + unusual) <= confirmations && !popsTooMuch;
  }
};

struct Body {
  CodeAddress start;
  /// Sorted and disjoint.
  std::vector<Span> spans;
  /// They belong to a Workspace.
  llvm::SmallVector<const Rule *, 12> rules;
  std::vector<AddressRange> data;
  std::vector<CodeAddress> callees;
  std::vector<CodeAddress> tailCallees;
  /// Pointers to code that it computes.
  std::vector<CodeAddress> pointers;
  /// The first pointer to code that it passes as a first argument.
  std::optional<CodeAddress> codeArgument;
  std::vector<OpenEdge> openEdges;
  /// The scratch registers that it keeps its return address or its CFA in during a call.
  RegisterSet linkHolders;
  /// If it makes no call, the scratch registers that it never writes.
  RegisterSet spares;
  Evidence evidence;
  /// Whether a jump table of unknown length was assumed to stay in its neighbourhood.
  bool assumesExtent = false;

  /// Where its jump tables start, and what it read of those of unknown length.
  std::vector<Address> tables;
  std::vector<AddressRange> guessedTables;

  const Span *spanAt(Address address) const {
    const auto after = std::ranges::upper_bound(spans, address, {},
                                                [](const Span &span) { return span.range.start; });
    const bool isInside = after != spans.begin() && std::prev(after)->range.contains(address);
    return isInside ? &*std::prev(after) : nullptr;
  }
};

} // namespace clew
