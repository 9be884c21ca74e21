// A frame of a stopped program, whose caller is wanted.
#pragma once

#include "disasm/image/memory.h"

#include <functional>

namespace clew {

struct FrameSite : FrameAddress {
  /// If it is absent, the code decides.
  std::optional<Mode> mode;
  /// The frame's own registers, by index into Architecture::registers. It may be empty.
  std::function<std::optional<std::uint64_t>(Register)> readRegister;
  /// False only where the memory is known not to be executable.
  bool mayBeCode = true;
};

} // namespace clew
