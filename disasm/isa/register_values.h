// The registers of one frame, as far as they are known.
#pragma once

#include "disasm/isa/architecture.h"

#include <llvm/ADT/StringRef.h>

#include <array>
#include <functional>

namespace clew {

/// Reads a register that unwinding does not restore, such as a status or a banked one, by its name.
using SystemRegisters = std::function<std::optional<std::uint64_t>(llvm::StringRef)>;

class RegisterValues {
public:
  std::optional<std::uint64_t> get(Register reg) const {
    return reg < values.size() ? values[reg] : std::nullopt;
  }
  void set(Register reg, std::optional<std::uint64_t> value) {
    if (reg < values.size())
      values[reg] = value;
  }

  CodeAddress pc;

private:
  std::array<std::optional<std::uint64_t>, RegisterSet::capacity> values;
};

} // namespace clew
