#include "disasm/core/snapshot.h"

#include <llvm/Support/DataExtractor.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>

namespace clew {

std::optional<std::uint64_t> Snapshot::readInteger(Address address, unsigned size) const {
  std::array<std::uint8_t, sizeof(std::uint64_t)> bytes{};
  if (size > bytes.size() || !std::has_single_bit(size) ||
      read(address, {bytes.data(), size}) != size)
    return std::nullopt;
  std::uint64_t offset = 0;
  return llvm::DataExtractor(bytes, !isBigEndian, 0).getUnsigned(&offset, size);
}

std::string Snapshot::readBytes(Address address, std::size_t size) const {
  std::string bytes(size, '\0');
  bytes.resize(read(address, {reinterpret_cast<std::uint8_t *>(bytes.data()), size}));
  return bytes;
}

const LoadedModule *Snapshot::moduleAt(Address address) const {
  const auto found = std::ranges::find_if(
      modules, [&](const LoadedModule &module) { return module.range.contains(address); });
  return found == modules.end() ? nullptr : &*found;
}

Address Snapshot::wrapped(Address address) const {
  return address & llvm::maxUIntN(std::uint64_t{8} * architecture.pointerSize);
}

} // namespace clew
