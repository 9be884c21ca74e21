// Where Linux keeps an interrupted thread's registers while a signal handler runs.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

namespace clew {

/// Offsets are from the stack pointer as it is at the system call that ends the handler.
struct SignalFrame {
  std::int64_t systemCall = 0;
  std::int32_t programCounter = 0;
  /// Each general register, as an index into Architecture::registers, and its offset. The handler
  /// starts with the callee-saved floating-point registers as they were, so they need no entry.
  std::vector<std::pair<std::uint8_t, std::int32_t>> registers;
  /// The room that each value has. A narrower register is in its low-order bytes.
  unsigned slotSize = 0;

  /// Lays registers in consecutive slots from `offset` on.
  template <class Registers = std::initializer_list<std::uint8_t>>
  void place(std::int32_t offset, const Registers &order) {
    for (const std::uint8_t reg : order) {
      registers.emplace_back(reg, offset);
      offset += static_cast<std::int32_t>(slotSize);
    }
  }
};

struct SignalFrames {
  /// DWARF's column for the interrupted pc. The link register's will not do: it has a value too.
  unsigned programCounterColumn = 0;
  /// One for each kind of `sigreturn`.
  std::vector<SignalFrame> layouts;
  /// The column that libgcc has room for, where it has none for the first.
  std::optional<unsigned> runtimeColumn;
};

} // namespace clew
