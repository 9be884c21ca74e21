// What sets a microcontroller apart from a CPU under an operating system: it starts from a table of
// vectors, and enters a handler by pushing registers and leaving a token for a return address.
#pragma once

#include "disasm/isa/architecture.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace clew {

/// The registers that the CPU pushed on taking an exception. Offsets are from the lowest of them.
struct ExceptionFrame {
  enum class Stack : std::uint8_t {
    /// The one that the handler runs on.
    Main,
    Process,
    /// One of the other security state's.
    Foreign,
  };

  Stack stack = Stack::Main;
  bool interruptsHandler = false;
  SignalFrame slots;
  std::int32_t status = 0;
  /// Without the word that may have been skipped to align the frame.
  std::int32_t size = 0;
  /// What it grows by if Microcontroller::growsFrames.
  std::int32_t growth = 0;
};

struct Microcontroller {
  using WordReader = llvm::function_ref<std::optional<std::uint64_t>(Address)>;

  /// The stack pointer of tasks, which a handler does not use.
  Register processStack = noRegister;
  /// What the link register holds after a reset.
  Address resetLink = 0;
  /// Where the tokens are.
  AddressRange tokens;
  /// The tokens that every version of the CPU has. The one for the simplest frame is first.
  std::vector<Address> plainTokens;
  /// In a frame's status word: the bit that says a word was skipped, and the number of the
  /// exception that was being handled.
  unsigned paddingBit = 0;
  std::uint32_t exceptionNumberMask = 0;

  /// Absent unless the return address is a token.
  std::optional<ExceptionFrame> (*frameOf)(Address returnAddress) = nullptr;
  /// Whether the chip is set to push more registers than usual. Not if that cannot be read.
  bool (*growsFrames)(WordReader) = nullptr;

  /// How far a frame's end is from the stack pointer that was interrupted.
  unsigned paddingOf(std::uint64_t status) const { return (status >> paddingBit & 1) * 4; }
};

} // namespace clew
