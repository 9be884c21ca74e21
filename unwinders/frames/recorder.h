// Turns the settled states of a function into the spans, rules and donors of its Body.
#pragma once

#include "unwinders/frames/body.h"

#include <llvm/ADT/MapVector.h>

namespace clew {

/// A rule and the instruction that brought it about.
struct Provenance {
  static constexpr std::uint32_t noRule = UINT32_MAX;

  std::uint32_t rule = noRule;
  Address cause = 0;
};

class Recorder {
public:
  Recorder(Machine &machine, const Inspector &inspector, Body &body)
      : machine(machine), habits(machine.habits), inspector(inspector), body(body) {}

  /// Starts on a block that is entered from the instruction at `from`.
  void enter(Provenance entered, Address from);
  /// `alternative` is the other state that the instruction may be in, depending on the flags.
  void instruction(CodeAddress at, unsigned size, const State &state,
                   const State *alternative = nullptr);
  /// `state` is the frame while the callee of the latest instruction runs.
  void call(const State &state);
  void donate(Donor::Kind kind, CodeAddress address, const State &state);
  void finish();

  Provenance provenance() const { return current; }

private:
  struct Depth {
    unsigned instructions = 0;
    std::optional<State> atCall;
  };

  void update(const Rule &rule);
  std::uint32_t intern(const Rule &rule);
  void append(const Span &span);
  void donateFrame();

  Machine &machine;
  const Habits habits;
  const Inspector &inspector;
  Body &body;
  Provenance current;
  CodeAddress previous;
  /// By the stack pointer's distance from its entry value; zero also stands for an unknown one.
  llvm::SmallMapVector<std::int64_t, Depth, 2> depths;
  Depth *depth = nullptr;
};

} // namespace clew
