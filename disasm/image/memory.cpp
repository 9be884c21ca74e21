#include "disasm/image/memory.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/DataExtractor.h>

namespace clew {

std::optional<std::uint64_t> Memory::readInteger(Address address, unsigned size) const {
  std::array<std::uint8_t, sizeof(std::uint64_t)> bytes{};
  if (size > bytes.size() || !std::has_single_bit(size) ||
      read(address, {bytes.data(), size}) != size)
    return std::nullopt;
  std::uint64_t offset = 0;
  return llvm::DataExtractor(bytes, !isBigEndian, 0).getUnsigned(&offset, size);
}

std::string Memory::readBytes(Address address, std::size_t size) const {
  std::string bytes(size, '\0');
  bytes.resize(read(address, {reinterpret_cast<std::uint8_t *>(bytes.data()), size}));
  return bytes;
}

std::unique_ptr<Image> Memory::imageAround(Address address, AddressRange wanted) const {
  wanted.end = std::min(wanted.end, llvm::maxUIntN(8 * architecture.pointerSize));
  auto image = std::make_unique<Image>(architecture, isBigEndian);
  image->processorFlags = processorFlagsAt(address);
  if (!wanted.contains(address))
    return image;

  std::vector<std::uint8_t> bytes(wanted.size());
  const auto fill = [&](Address start, Address end) {
    return read(start, llvm::MutableArrayRef(bytes).slice(start - wanted.start, end - start));
  };
  // Some stubs refuse a whole read if any of it is unmapped.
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
  image->regions.push_back({.start = got.start,
                            .bytes = llvm::arrayRefFromStringRef(image->file->getBuffer()),
                            .isCode = true,
                            .isConstant = true});
  return image;
}

Address Memory::withoutSignature(Address pointer) const {
  if (architecture.addressWidths.empty())
    return pointer;
  // No signature covers this bit, which tells a kernel's addresses from a program's.
  constexpr unsigned halfBit = 55;
  const auto without = [&](Address mask) {
    mask |= ~Address{0} << halfBit;
    return (pointer >> halfBit & 1) != 0 ? pointer | mask : pointer & ~mask;
  };
  if (signatureMask != 0)
    return without(signatureMask);
  if (isKnownCode(pointer - 1))
    return pointer;
  for (const unsigned width : llvm::reverse(architecture.addressWidths))
    if (const Address plain = without(~Address{0} << width); isKnownCode(plain - 1))
      return plain;
  return without(~Address{0} << architecture.addressWidths.back());
}

} // namespace clew
