// Evaluates straight-line code up to where it leaves, to see what it does to a call on its way.
#pragma once

#include "disasm/image/decoder.h"
#include "unwinders/analysis/machine/machine.h"

namespace clew {

struct Passage {
  /// A Constant, an Import for a word in any slot, or the Entry value of a register.
  Value destination;
  /// Of a Constant destination.
  CodeAddress target;
  /// Of an Import.
  std::optional<Address> slot;
  CodeAddress exit;
  /// The end of the instructions and literals that follow the start without a gap.
  Address end = 0;
  unsigned instructions = 0;
  /// Whether it leaves by a plain branch, as a compiler's tail call does.
  bool isDirect = false;
  bool switchesMode = false;
  /// Whether it leaves by returning to an address that it put on the stack.
  bool returnsToTarget = false;
  /// Whether it leaves the destination where callees expect their own address.
  bool passesAddress = false;
  /// Whether the callee gets the caller's stack, return address and callee-saved registers.
  bool keepsFrame = false;
  /// Whether it changes nothing beyond what it takes to work out the destination.
  bool keepsArguments = false;
  /// Whether it adds to the first argument; and how much, if that is a constant.
  bool adjustsFirstArgument = false;
  std::optional<std::int64_t> adjustment;
};

/// How much is already known of the code, and so how much of it is worth reading.
enum class Expectation : std::uint8_t {
  /// It may be any function. Gives up at the first sign of one.
  Nothing,
  /// A linker made it. Direct jumps are followed, and it may leave by a call.
  Stub,
  /// A compiler made it, perhaps with a frame. It may leave by a call.
  Wrapper,
};

/// Not thread-safe: each thread makes its own.
class PassageReader {
public:
  explicit PassageReader(const Image &image) : decoder(image), machine(image) {
    machine.tracksEverySlot = true;
  }

  /// Nothing if the code branches, returns, or goes where its inputs do not say.
  std::optional<Passage> read(CodeAddress start, Expectation expectation);

  Decoder decoder;
  /// If set, sees each instruction that is read, with the state before it.
  std::function<void(AddressRange, const State &)> observer;
  /// What stubs expect in the global pointer, if that is not Image::globalPointer.
  std::optional<Address> stubBase;

private:
  class Reading;

  Machine machine;
};

} // namespace clew
