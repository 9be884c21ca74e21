// Walks a thread's stack, for any CPU. It does no I/O, and takes time linear in the depth.
#pragma once

#include "disasm/core/snapshot.h"
#include "unwinders/walker/guide.h"

namespace clew {

struct StackFrame {
  Address pc = 0;
  std::optional<Address> sp;
  Method foundBy = Method::Registers;
  /// Otherwise `pc` is the very instruction that was interrupted, or a signal trampoline.
  bool isAfterCall = false;
  bool isSignalTrampoline = false;
  /// Whether it was found by scanning, or from a frame that was.
  bool isGuess = false;

  /// An address in the instruction that the frame is executing.
  Address inside() const { return pc - Address{isAfterCall}; }
};

struct Backtrace {
  /// Innermost first. Guesses come after all the others.
  std::vector<StackFrame> frames;
  /// Why the frames that are not guesses end.
  Ending ending;
};

/// With `scan`, goes on past a failure by searching the stack for return addresses.
Backtrace walk(const Snapshot &snapshot, Guide &guide, const RegisterValues &registers, bool scan);

} // namespace clew
