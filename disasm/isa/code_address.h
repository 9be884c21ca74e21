// Addresses of code.
#pragma once

#include "disasm/support/address.h"

namespace clew {

/// Which of a CPU's instruction sets some code is in. Compressed is Thumb, MIPS16e or microMIPS.
enum class Mode : std::uint8_t { Standard, Compressed };

/// Where code is and how to read it. `address` never has a mode bit.
struct CodeAddress {
  Address address = 0;
  Mode mode = Mode::Standard;

  /// As a function pointer would hold it.
  Address withModeBit() const { return address | Address{mode == Mode::Compressed}; }
  auto operator<=>(const CodeAddress &) const = default;
};

/// Where a frame is.
struct FrameAddress {
  /// Without a mode bit.
  Address pc = 0;
  /// False in the innermost frame, and in one that a signal interrupted.
  bool isReturnAddress = false;

  /// An address in the instruction that the frame is executing, by which its rule, its function and
  /// its line are looked up. A call that never returns may be the last instruction of all three:
  ///
  ///     f: ...; call abort
  ///     g:                      <- the return address
  Address inside() const { return pc - Address{isReturnAddress}; }
};

} // namespace clew
