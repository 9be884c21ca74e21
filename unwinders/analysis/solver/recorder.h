// Turns the settled states of a function into the spans, rules and open edges of its Body.
#pragma once

#include "unwinders/analysis/machine/depth.h"
#include "unwinders/analysis/solver/body.h"

#include <llvm/ADT/MapVector.h>

#include <map>

namespace clew {

class Workspace;

/// A rule and the instruction that brought it about.
struct Provenance {
  static constexpr std::uint32_t noRule = UINT32_MAX;

  std::uint32_t rule = noRule;
  Address cause = 0;
  /// Where the latest jump without a frame led: perhaps to another function, by a tail call.
  Address home = 0;
  /// Whether the block that inherits it is known to start with the same rule.
  bool stillHolds = false;
  Basis basis = Basis::Proved;
};

class Recorder {
public:
  Recorder(Machine &machine, Workspace &workspace, const Inspector &inspector, Body &body)
      : machine(machine), registerUse(machine.registerUse), workspace(workspace),
        inspector(inspector), body(body) {}

  /// Starts on a block that is entered from the instruction at `from`.
  void enter(Provenance entered, Address from);
  /// Says how the next instruction's depth follows from a counter, if it does.
  void countBy(const Depth *varying) {
    counted = varying;
    machine.touchedFrame = true;
  }
  /// `alternative` is the other state that the instruction may be in, depending on the flags.
  void instruction(CodeAddress at, unsigned size, const State &state,
                   const State *alternative = nullptr) {
    if (machine.touchedFrame || isBlockStart || inspector ||
        body.spans.back().range.end != at.address)
      return startSpan(at, size, state, alternative);
    body.spans.back().range.end += size;
    if (depth)
      ++*depth;
    previous = at;
  }
  /// `state` is the frame while the callee of the latest instruction runs.
  void call(const State &state);
  /// The same state, for landing pads. A helper may be called before the frame is complete.
  void offerFrame(const State &state, bool isHelper);
  /// From here on the frame rests on a guess.
  void infer(Basis basis);
  /// From here on the stack pointer does not depend on what earlier callees popped.
  void settlePops();
  void jumpWithoutFrame(Address target) { current.home = target; }
  void addOpenEdge(OpenEdge::Kind kind, CodeAddress address, const State &state);
  void finish();

  /// For a block that starts in `entered`, and that the latest instruction brings `brought` to.
  Provenance provenanceOf(const State &entered, const State &brought) const;

private:
  /// What is seen of the frame in the code with one Provenance::home.
  struct Frame {
    /// How much of the code runs with the stack pointer at each distance from its entry value.
    llvm::SmallMapVector<std::int64_t, unsigned, 8> depths;
    /// The state at the call with the most saved registers, and of those the least arguments.
    std::unique_ptr<State> state;
    std::tuple<bool, std::ptrdiff_t, std::int64_t> rank;
  };

  bool isSave(const Slot &slot) const {
    return slot.value.is(Value::Kind::Entry) && !machine.isOnStack(slot.value);
  }
  void startSpan(CodeAddress at, unsigned size, const State &state, const State *alternative);
  Rule read(const State &state) const;
  void update(const Rule &rule);
  std::uint32_t intern(const Rule &rule);
  void append(const Span &span);
  void addFrameEdge(Address home, Frame &frame);

  Machine &machine;
  const RegisterUse registerUse;
  Workspace &workspace;
  const Inspector &inspector;
  Body &body;
  Provenance current;
  CodeAddress previous;
  std::map<Address, Frame> frames;
  const Depth *counted = nullptr;
  unsigned *depth = nullptr;
  bool isBlockStart = false;
};

} // namespace clew
