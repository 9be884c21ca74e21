// What a CPU implements: bytes in, one Instruction out.
#pragma once

#include "disasm/isa/lifting.h"

#include <span>

namespace clew {

/// The bytes at an instruction, filled up with zeros past the end of the code.
using Window = std::span<const std::uint8_t, 16>;

/// Not thread-safe: each thread makes its own.
class Lifter {
public:
  virtual ~Lifter() = default;

  /// Lifts the instruction that `bytes` starts with. False if there is none.
  virtual bool lift(llvm::ArrayRef<std::uint8_t> bytes, Mode mode, Lifting &out) = 0;
  /// The same for what can be read from the bits in less time than a cache takes. False, with
  /// anything in `out`, for the rest.
  virtual bool liftCommon(Window /*window*/, Mode /*mode*/, Lifting & /*out*/) { return false; }
  /// The same instruction in assembly language.
  virtual std::string print(llvm::ArrayRef<std::uint8_t> bytes, CodeAddress at) = 0;
};

} // namespace clew
