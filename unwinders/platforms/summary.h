// What a call does, as its caller sees it.
#pragma once

#include "disasm/isa/architecture.h"

namespace clew {

struct Summary {
  enum class Kind : std::uint8_t {
    Returns,
    NeverReturns,
    /// A few instructions without a branch, to be evaluated in the caller's state. Such helpers
    /// may break the ABI: they read the return address, or return somewhere else.
    Inline,
    /// The target is no function: it goes on in the caller's frame.
    Jump,
    /// It lowers its caller's stack pointer by Architecture::stackProbeSize, or by at least that.
    Allocates,
    AllocatesAligned,
  };

  Kind kind = Kind::Returns;
  /// Whether a return was seen. Otherwise `kind` and `pops` are only what the ABI suggests.
  bool isProved = false;
  /// Bytes of arguments.
  std::uint16_t pops = 0;
  /// The scratch registers that it is known to leave alone.
  RegisterSet spares;
  /// Whether it is the ProfilingHook.
  bool restoresLink = false;

  static Summary of(const ProfilingHook &hook) {
    return {.isProved = true, .pops = hook.pops, .spares = {hook.link}, .restoresLink = true};
  }
};

} // namespace clew
