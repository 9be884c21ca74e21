#include "disasm/image/image.h"

#include <llvm/Support/DataExtractor.h>

namespace clew {

const Region *Image::regionAt(Address address) const {
  // Most numbers in code are too small to be addresses.
  if (regions.empty() || address < regions.front().start)
    return nullptr;
  // With no branch but the loop's, which a CPU can predict.
  const Region *region = regions.data();
  for (std::size_t count = regions.size(); count > 1; count -= count / 2)
    region += region[count / 2].start <= address ? count / 2 : 0;
  return region->range().contains(address) ? region : nullptr;
}

std::uint64_t Image::sizeOfCode() const {
  std::uint64_t size = 0;
  for (const Region &region : regions)
    size += region.isCode ? region.bytes.size() : 0;
  return size;
}

bool Image::isCode(Address address) const {
  const Region *region = regionAt(address);
  return region && region->isCode;
}

llvm::ArrayRef<std::uint8_t> Image::bytesFrom(Address address) const {
  const Region *region = regionAt(address);
  return region ? region->bytes.drop_front(address - region->start)
                : llvm::ArrayRef<std::uint8_t>();
}

std::optional<std::uint64_t> Image::readInteger(Address address, unsigned size) const {
  const Region *region = regionAt(address);
  return region ? readInteger(*region, address, size) : std::nullopt;
}

std::optional<std::uint64_t> Image::readInteger(const Region &region, Address address,
                                                unsigned size) const {
  if (region.range().end - address < size || size > sizeof(std::uint64_t) ||
      !std::has_single_bit(size))
    return std::nullopt;
  std::uint64_t offset = address - region.start;
  return size == architecture.pointerSize
             ? wordIn(region, address)
             : llvm::DataExtractor(region.bytes, !isBigEndian, 0).getUnsigned(&offset, size);
}

std::optional<Address> Image::readPointer(Address address) const {
  if (const auto slot = pointerSlots.find(address); slot != pointerSlots.end())
    return slot->second.isIndirect ? std::nullopt : slot->second.target;
  return lacksSomePointerSlots ? std::nullopt : readInteger(address, architecture.pointerSize);
}

const Symbol *Image::symbolAt(Address address) const {
  const auto startOf = [](const Symbol &symbol) { return symbol.start.address; };
  const auto after = std::ranges::upper_bound(symbols, address, {}, startOf);
  if (after == symbols.begin())
    return nullptr;
  const Symbol &best = *std::ranges::lower_bound(symbols, startOf(*std::prev(after)), {}, startOf);
  return address - startOf(best) < std::max<std::uint64_t>(best.size, 1) ? &best : nullptr;
}

} // namespace clew
