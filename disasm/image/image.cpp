#include "disasm/image/image.h"

#include "disasm/files.h"
#include "disasm/image/elf_reader.h"
#include "disasm/pe/pe_reader.h"
#include "disasm/text.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/DataExtractor.h>

namespace clew {
namespace {

/// The analysis takes ten bytes or so for each one of code.
constexpr std::uint64_t maxCodeMiB = 512;

} // namespace

llvm::Expected<std::unique_ptr<Image>> Image::open(llvm::StringRef path) {
  auto file = readFile(path);
  if (!file)
    return file.takeError();
  auto image = read(std::move(*file));
  if (image && (*image)->sizeOfCode() > maxCodeMiB << 20)
    return makeError("it has more code than the limit of " + llvm::Twine(maxCodeMiB) + " MiB");
  return image;
}

llvm::Expected<std::unique_ptr<Image>> Image::read(std::unique_ptr<llvm::MemoryBuffer> file) {
  switch (llvm::identify_magic(file->getBuffer())) {
  case llvm::file_magic::elf_executable:
  case llvm::file_magic::elf_shared_object:
    return readElf(std::move(file));
  case llvm::file_magic::pecoff_executable:
    return readPe(std::move(file));
  case llvm::file_magic::minidump:
    return makeError("a minidump, not a program or library");
  case llvm::file_magic::elf_relocatable:
    return makeError("an object file; Clew needs a linked program or library");
  case llvm::file_magic::elf_core:
    return makeError("a core file, not a program or library");
  default:
    if (file->getBufferSize() == 0)
      return makeError("the file is empty");
    if (file->getBuffer().starts_with("\177ELF"))
      return makeError("truncated or damaged ELF header");
    if (file->getBuffer().starts_with("MZ"))
      return makeError("truncated or damaged PE header");
    return makeError("not an ELF file, nor a PE file");
  }
}

Image::Image(const Architecture &architecture, bool isBigEndian)
    : architecture(architecture), isBigEndian(isBigEndian) {}

Image::~Image() = default;

const Region *Image::regionAt(Address address) const {
  // Most numbers in code are too small to be addresses.
  if (regions.empty() || address < regions.front().start)
    return nullptr;
  const Region &region = *std::prev(std::ranges::upper_bound(regions, address, {}, &Region::start));
  return region.range().contains(address) ? &region : nullptr;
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
  const llvm::ArrayRef<std::uint8_t> bytes = bytesFrom(address);
  if (bytes.size() < size || size > sizeof(std::uint64_t) || !std::has_single_bit(size))
    return std::nullopt;
  std::uint64_t offset = 0;
  return llvm::DataExtractor(bytes, !isBigEndian, 0).getUnsigned(&offset, size);
}

std::optional<Address> Image::readPointer(Address address) const {
  if (const auto slot = pointerSlots.find(address); slot != pointerSlots.end())
    return slot->second.isIndirect ? std::nullopt : slot->second.target;
  return readInteger(address, architecture.pointerSize);
}

} // namespace clew
