// Addresses as a file states them, before any load bias.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

namespace clew {

using Address = std::uint64_t;

struct AddressRange {
  Address start = 0;
  Address end = 0;

  bool contains(Address address) const { return start <= address && address < end; }
  std::uint64_t size() const { return end - start; }
  auto operator<=>(const AddressRange &) const = default;
};

/// From `before` bytes below `address` to `after` bytes above it, without wrapping round.
AddressRange rangeAround(Address address, std::uint64_t before, std::uint64_t after);

/// Sorts the ranges, and makes one of those that touch or overlap.
std::vector<AddressRange> merged(std::vector<AddressRange> ranges);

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

} // namespace clew
