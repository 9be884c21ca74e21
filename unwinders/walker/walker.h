// Walks a thread's stack, for any CPU. It does no I/O, and takes time linear in the depth.
#pragma once

#include "unwinders/process/process.h"
#include "unwinders/walker/step.h"

namespace clew {

/// A signal trampoline's pc does not count as a return address.
struct StackFrame : FrameAddress {
  std::optional<Address> sp;
  Method foundBy = Method::Registers;
  /// Of the step that led to it.
  Basis basis = Basis::Given;
  bool isSignalTrampoline = false;
  /// Whether it was found by scanning, or from a frame that was.
  bool isGuess = false;
  /// The function that its call entered, if that went on to the frame below by a tail call.
  std::optional<Address> skipped;
  /// Those that are known, if they were asked for.
  std::vector<std::pair<Register, std::uint64_t>> registers;
};

struct Backtrace {
  /// Innermost first. Guesses come after all the others.
  std::vector<StackFrame> frames;
  /// Why the frames that are not guesses end.
  Ending ending;
};

/// With `scan`, goes on past a failure by searching the stack for return addresses.
Backtrace walk(const Process &process, StepFinder &finder, const RegisterValues &registers,
               bool scan, bool keepsRegisters = false, const SystemRegisters &readSystem = {});

} // namespace clew
