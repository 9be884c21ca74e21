#include "unwinders/memory/target_memory.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/DataExtractor.h>

namespace clew {
namespace {

/// No CPU has smaller pages. Some stubs refuse a whole read if any of it is unmapped.
constexpr Address pageSize = 4096;

} // namespace

std::optional<Address> TargetMemory::readPointer(Address address) const {
  llvm::SmallVector<std::uint8_t, sizeof(Address)> bytes(architecture.pointerSize);
  if (read(address, bytes) != bytes.size())
    return std::nullopt;
  std::uint64_t offset = 0;
  return llvm::DataExtractor(bytes, !isBigEndian, 0).getUnsigned(&offset, bytes.size());
}

std::unique_ptr<Image> TargetMemory::imageAround(Address address, AddressRange wanted) const {
  wanted.end = std::min(wanted.end, llvm::maxUIntN(8 * architecture.pointerSize));
  auto image = std::make_unique<Image>(architecture, isBigEndian);
  image->processorFlags = processorFlags;
  if (!wanted.contains(address))
    return image;

  std::vector<std::uint8_t> bytes(wanted.size());
  const auto fill = [&](Address start, Address end) {
    return read(start, llvm::MutableArrayRef(bytes).slice(start - wanted.start, end - start));
  };
  AddressRange got{address, address};
  while (got.end < wanted.end) {
    const Address end = got.end + std::min(pageSize - (got.end % pageSize), wanted.end - got.end);
    got.end += fill(got.end, end);
    if (got.end != end)
      break;
  }
  if (got.size() == 0)
    return image;
  while (got.start > wanted.start) {
    const Address start = std::max(llvm::alignDown(got.start - 1, pageSize), wanted.start);
    if (fill(start, got.start) != got.start - start)
      break;
    got.start = start;
  }

  image->file = llvm::MemoryBuffer::getMemBufferCopy(
      llvm::toStringRef(bytes).substr(got.start - wanted.start, got.size()));
  image->regions.push_back({.name = ".text",
                            .start = got.start,
                            .bytes = llvm::arrayRefFromStringRef(image->file->getBuffer()),
                            .isCode = true,
                            .isConstant = true});
  return image;
}

} // namespace clew
