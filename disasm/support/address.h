// Addresses as a file states them, before any load bias.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace clew {

using Address = std::uint64_t;

/// No CPU has smaller pages.
inline constexpr Address pageSize = 4096;

struct AddressRange {
  Address start = 0;
  Address end = 0;

  bool contains(Address address) const { return start <= address && address < end; }
  bool overlaps(AddressRange other) const { return start < other.end && other.start < end; }
  std::uint64_t size() const { return end - start; }
  auto operator<=>(const AddressRange &) const = default;
};

/// From `before` bytes below `address` to `after` bytes above it, without wrapping round.
AddressRange rangeAround(Address address, std::uint64_t before, std::uint64_t after);

/// Sorts the ranges, and makes one of those that touch or overlap.
std::vector<AddressRange> merged(std::vector<AddressRange> ranges);

/// Whether one of `ranges`, which are sorted and disjoint, contains `address`.
inline bool holds(std::span<const AddressRange> ranges, Address address) {
  const auto next = std::ranges::upper_bound(ranges, address, {}, &AddressRange::end);
  return next != ranges.end() && next->contains(address);
}

/// What is left of `ranges` without `holes`. All are sorted and disjoint.
std::vector<AddressRange> without(std::span<const AddressRange> ranges,
                                  std::span<const AddressRange> holes);

/// Ranges as they are in memory, for the files that one build of Clew keeps for itself.
inline std::string_view bytesOf(std::span<const AddressRange> ranges) {
  return {reinterpret_cast<const char *>(ranges.data()), ranges.size_bytes()};
}
inline std::vector<AddressRange> rangesIn(std::string_view bytes) {
  std::vector<AddressRange> ranges(bytes.size() / sizeof(AddressRange));
  bytes.copy(reinterpret_cast<char *>(ranges.data()), std::span(ranges).size_bytes());
  return ranges;
}

} // namespace clew
