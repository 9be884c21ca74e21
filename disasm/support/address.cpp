#include "disasm/support/address.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>

namespace clew {

AddressRange rangeAround(Address address, std::uint64_t before, std::uint64_t after) {
  return {address - std::min(address, before), llvm::SaturatingAdd(address, after)};
}

std::vector<AddressRange> merged(std::vector<AddressRange> ranges) {
  // They often come as a few sorted runs, which is a bad case for quicksort.
  if (!std::ranges::is_sorted(ranges))
    std::ranges::stable_sort(ranges);
  std::vector<AddressRange> result;
  for (const AddressRange &range : ranges) {
    if (!result.empty() && range.start <= result.back().end)
      result.back().end = std::max(result.back().end, range.end);
    else
      result.push_back(range);
  }
  return result;
}

std::vector<AddressRange> without(std::span<const AddressRange> ranges,
                                  std::span<const AddressRange> holes) {
  std::vector<AddressRange> left;
  for (AddressRange rest : ranges) {
    for (auto hole = std::ranges::upper_bound(holes, rest.start, {}, &AddressRange::end);
         hole != holes.end() && hole->start < rest.end; ++hole) {
      if (rest.start < hole->start)
        left.push_back({rest.start, hole->start});
      rest.start = hole->end;
    }
    if (rest.start < rest.end)
      left.push_back(rest);
  }
  return left;
}

} // namespace clew
