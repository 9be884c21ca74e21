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

/// The last of `ranges`, which are sorted, to start at or before `address`, if it contains that.
inline const AddressRange *rangeAt(std::span<const AddressRange> ranges, Address address) {
  const auto after = std::ranges::upper_bound(ranges, address, {}, &AddressRange::start);
  return after != ranges.begin() && std::prev(after)->contains(address) ? &*std::prev(after)
                                                                        : nullptr;
}

/// Whether one of `ranges`, which are sorted and disjoint, contains `address`.
inline bool holds(std::span<const AddressRange> ranges, Address address) {
  return rangeAt(ranges, address) != nullptr;
}

/// What is left of `ranges` without `holes`. All are sorted and disjoint.
std::vector<AddressRange> without(std::span<const AddressRange> ranges,
                                  std::span<const AddressRange> holes);

/// Plain values as they are in memory, for the files that one build of Clew keeps for itself.
template <class Value> std::string_view bytesOf(const std::vector<Value> &values) {
  return {reinterpret_cast<const char *>(values.data()), values.size() * sizeof(Value)};
}
template <class Value = AddressRange> std::vector<Value> valuesIn(std::string_view bytes) {
  std::vector<Value> values(bytes.size() / sizeof(Value));
  bytes.copy(reinterpret_cast<char *>(values.data()), values.size() * sizeof(Value));
  return values;
}

} // namespace clew
