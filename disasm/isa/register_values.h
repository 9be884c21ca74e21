// The registers of one frame, as far as they are known.
#pragma once

#include "disasm/isa/architecture.h"

#include <array>

namespace clew {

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
