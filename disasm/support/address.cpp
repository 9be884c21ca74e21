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
  // In place, since a large program's tables have hundreds of thousands.
  std::size_t count = 0;
  for (const AddressRange range : ranges) {
    if (count != 0 && range.start <= ranges[count - 1].end)
      ranges[count - 1].end = std::max(ranges[count - 1].end, range.end);
    else
      ranges[count++] = range;
  }
  ranges.resize(count);
  return ranges;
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
