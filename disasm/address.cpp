#include "disasm/address.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>

namespace clew {

AddressRange rangeAround(Address address, std::uint64_t before, std::uint64_t after) {
  return {address - std::min(address, before), llvm::SaturatingAdd(address, after)};
}

std::vector<AddressRange> merged(std::vector<AddressRange> ranges) {
  std::ranges::sort(ranges);
  std::vector<AddressRange> result;
  for (const AddressRange &range : ranges) {
    if (!result.empty() && range.start <= result.back().end)
      result.back().end = std::max(result.back().end, range.end);
    else
      result.push_back(range);
  }
  return result;
}

} // namespace clew
