// The frame analysis of all the code that one start reaches.
//
// `solve` interprets that code abstractly, to a fixed point. It finds the control-flow graph on the
// way, since indirect jumps and calls need values. Some edges cannot be told from the code: whether
// an unknown callee returns, what it pops, where a jump table ends. For those it takes the word of
// its Assumptions, and else the likeliest answer. It never changes its mind. Where two paths bring
// frames that cannot both be right, it notes a Suspicion and goes on.
//
//     Assumptions -> solve -> Solution -> record -> Body
//          ^                     |
//          +------ revise <------+
//
// `settle` (revision.cpp) is the loop round it, which turns the best-founded suspicions into
// assumptions until none is left. Two other passes make assumptions too: `solvePops`, where callees
// pop their arguments, and `countLoops`, where a loop moves the stack pointer. `record` then reads
// the rules off the settled states. All four passes share the meaning of calls and jumps, which is
// in Interpreter, and differ in what they do with an edge.
#pragma once

#include "unwinders/analysis/solver/assumptions.h"
#include "unwinders/analysis/solver/workspace.h"

#include <map>

namespace clew {

struct Problem {
  /// A function of more instructions is refused.
  static constexpr unsigned maxInstructions = 2'000'000;

  /// How far the code is followed.
  enum class Until : std::uint8_t {
    End,
    /// For a guess that is often wrong.
    FirstDoubt,
    /// To learn whether and how a callee returns.
    FirstReturn,
    /// To learn which registers it leaves alone.
    UnknownEffect,
    /// To learn all the code that it can run on into.
    OpenJump,
  };

  /// A callee's callers are affected by all that it jumps to.
  bool followsTailCalls() const { return until >= Until::FirstReturn; }

  const Image &image;
  Workspace &workspace;
  Surroundings &surroundings;
  const Origin &origin;
  /// If the origin is a guess, following stops at settled code, and is checked against that.
  bool isGuess = false;
  Until until = Until::End;

  AddressRange neighbourhood = surroundings.neighbourhoodOf(origin.address.address);
  bool keepsRegisters = surroundings.keepsRegisters(origin.address.address);
  /// Whether a contradiction is put down to an assumption. Otherwise it counts as evidence.
  bool mayBlame = true;
  /// Bounds the time spent on one function, over all its passes.
  std::int64_t stepsLeft = 20LL * maxInstructions;
};

/// A jump with more targets than one.
struct Switch {
  std::vector<NodeId> targets;
  llvm::DenseSet<Address> seen;
  Value table;
  State state;
  /// How many entries of `table` were taken, and whether there may be more.
  unsigned entriesRead = 0;
  bool isOpen = false;
  bool leavesFunction = false;
};

struct Solution {
  enum class Progress : std::uint8_t { Complete, TooLarge, Abandoned };

  /// Whether following ended before the fixed point.
  bool isCutShort(const Problem &problem) const {
    return progress != Progress::Complete ||
           (problem.until == Problem::Until::FirstReturn && firstReturn != noNode);
  }

  /// With the state at the start of each block.
  Workspace::Graph graph;
  std::map<NodeId, Switch> switches;
  /// What the function reads from among the code, and every even address in that.
  std::vector<AddressRange> data;
  llvm::DenseSet<Address> dataAddresses;
  Progress progress = Progress::Complete;
  std::int64_t steps = 0;

  Evidence evidence;
  std::vector<Suspicion> suspicions;
  /// Whether a return found the stack pointer lost, and whether a loop is worth counting.
  bool hasLostStack = false;
  bool hasCountedLoop = false;
  /// Whether the stack is out of line after a call, by more than a callee should pop.
  bool suggestsLargerPops = false;
  /// As in Body.
  bool assumesExtent = false;

  /// The first proper return, and what all ways out say of the function.
  NodeId firstReturn = noNode;
  std::optional<Summary> outcome;
  bool popsCallersFrame = false;
  /// As in Machine.
  RegisterUse registerUse;
  RegisterSet savedAgain;
  bool usedCallersFrame = false;
};

Solution solve(const Problem &problem, const Assumptions &assumptions);

/// Solves with the stack pointer left open after each unknown callee. Sets `pops` if that made any
/// difference; the solution is otherwise an ordinary one.
Solution solvePops(const Problem &problem, const Assumptions &assumptions,
                   std::optional<Assumptions::Pops> &pops);

/// Empty unless a return confirms the count. It uses up the solution, but for its progress.
Depths countLoops(const Problem &problem, const Assumptions &assumptions, Solution &solution);

/// The result follows from the arguments alone.
Body record(const Problem &problem, const Assumptions &assumptions, Solution solution,
            const Inspector &inspector);

} // namespace clew
