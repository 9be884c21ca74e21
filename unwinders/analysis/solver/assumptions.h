// What the solver is told to believe of one function, beyond what the ABI and its callees'
// summaries say. It starts empty, and only revision.cpp adds to it.
#pragma once

#include "unwinders/analysis/machine/depth.h"
#include "unwinders/plans/basis.h"

#include <llvm/ADT/DenseSet.h>

namespace clew {

/// By the address of the instruction.
using Depths = llvm::DenseMap<Address, Depth>;

/// Calls and table entries go by their addresses.
struct Assumptions {
  struct Pop {
    unsigned bytes = 0;
    /// That of the stack pointer after the call.
    Basis basis = Basis::PopSplit;
  };
  using Pops = llvm::DenseMap<Address, Pop>;

  /// The calls that never return.
  llvm::DenseSet<Address> deadCalls;
  /// The joins whose frame rests on one of those that was a mere guess.
  llvm::DenseSet<Address> guessedJoins;
  /// The calls that leave the return address in its scratch register.
  llvm::DenseSet<Address> sparingCalls;
  /// What calls pop, where no summary says.
  Pops pops;
  /// The entries that lie past the end of a jump table of unknown length.
  llvm::DenseSet<Address> foreignEntries;
  /// The stack pointer in and after the loops that were counted.
  Depths depths;
  /// Whether the function aligns the stack for its calls, so that this tells what a callee pops.
  bool alignsCalls = true;
  /// Whether it may tell of more than the ABI allows, as for a `stdcall` function.
  bool popsAnyAmount = false;
  /// Whether a large constant in a scratch register is worth following across a call.
  bool keepsFrameSize = false;

  bool sparesLink(Address call) const {
    return sparingCalls.contains(call) && !deadCalls.contains(call);
  }
};

/// A contradiction, and the assumption that would remove it.
struct Suspicion {
  enum class Confidence : std::uint8_t { Sure, Likely, Guess };
  enum class Fault : std::uint8_t { NeverReturns, Pops, SparesLink, PastTable, Unaligned };
  enum class Symptom : std::uint8_t { Join, Exit, Clash, Stray, Misalignment };

  Confidence confidence;
  Fault fault;
  /// The call or the table entry.
  Address culprit = 0;
  Assumptions::Pop pop;
  Symptom symptom = Symptom::Misalignment;
  /// The instruction at which it showed.
  Address where = 0;
};

} // namespace clew
