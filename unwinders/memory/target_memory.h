// A stopped process or a core, as far as code without a file needs one.
#pragma once

#include "disasm/image/image.h"

#include <functional>

namespace clew {

struct TargetMemory {
  const Architecture &architecture;
  bool isBigEndian = false;
  /// Fills as much of the buffer as can be read from the address on, and returns how much that is.
  /// It must hide the debugger's own breakpoints.
  std::function<std::size_t(Address, llvm::MutableArrayRef<std::uint8_t>)> read;
  /// As in Image. It tells which compressed instruction set the code has.
  std::uint32_t processorFlags = 0;
  /// False only where the memory is known not to be executable.
  std::function<bool(Address)> mayBeCode = [](Address) { return true; };

  std::optional<Address> readPointer(Address address) const;
  /// An image of the readable part of `wanted` that `address` is in, taken for code. It has no
  /// region if that byte cannot be read.
  std::unique_ptr<Image> imageAround(Address address, AddressRange wanted) const;
};

/// A frame whose caller is wanted.
struct FrameSite {
  /// Without a mode bit.
  Address pc = 0;
  /// If it is absent, the code decides.
  std::optional<Mode> mode;
  /// False in the innermost frame, and in one that a signal interrupted.
  bool isReturnAddress = false;
  /// False only where the memory is known not to be executable.
  bool mayBeCode = true;
  /// The frame's own registers, by index into Architecture::registers. It may be empty.
  std::function<std::optional<std::uint64_t>(Register)> readRegister;
};

} // namespace clew
