#include "disasm/formats/elf/elf_file.h"

#include "disasm/support/text.h"

#include <llvm/Object/Decompressor.h>

namespace clew {

using namespace llvm::ELF;

const ElfSegment *ElfFile::findSegment(std::uint32_t segmentType) const {
  const auto found = std::ranges::find(segments, segmentType, &ElfSegment::type);
  return found == segments.end() ? nullptr : &*found;
}

AddressRange ElfFile::extent() const {
  const ElfSegment *first = findSegment(PT_LOAD);
  if (!first)
    return {};
  AddressRange range{first->address - std::min(first->address, first->fileOffset), 0};
  for (const ElfSegment &segment : segments)
    if (segment.type == PT_LOAD)
      range.end = std::max(range.end, segment.range().end);
  return range;
}

std::vector<std::uint8_t> ElfFile::buildId() const {
  for (const ElfNote &note : notes)
    if (note.owner == "GNU" && note.type == NT_GNU_BUILD_ID)
      return {note.contents.bytes_begin(), note.contents.bytes_end()};
  return {};
}

bool ElfFile::isForSameCpu(const ElfFile &other) const {
  return machine == other.machine && encoding.pointerSize == other.encoding.pointerSize &&
         encoding.isBigEndian == other.encoding.isBigEndian;
}

std::map<std::uint64_t, std::uint64_t> ElfFile::dynamicTags() const {
  std::map<std::uint64_t, std::uint64_t> tags;
  const ElfSegment *dynamic = findSegment(PT_DYNAMIC);
  const llvm::DataExtractor entries = extractor(dynamic ? dynamic->bytes : "");
  std::uint64_t at = 0;
  for (std::uint64_t tag = entries.getAddress(&at); tag != DT_NULL; tag = entries.getAddress(&at))
    tags[tag] = entries.getAddress(&at);
  return tags;
}

std::vector<llvm::StringRef> ElfFile::dynamicStrings(std::uint64_t wanted) const {
  std::vector<llvm::StringRef> found;
  const ElfSegment *dynamic = findSegment(PT_DYNAMIC);
  const ElfSection *strings = findSection(".dynstr");
  const llvm::DataExtractor entries = extractor(dynamic && strings ? dynamic->bytes : "");
  std::uint64_t at = 0;
  for (std::uint64_t tag = entries.getAddress(&at); tag != DT_NULL; tag = entries.getAddress(&at))
    if (const std::uint64_t offset = entries.getAddress(&at); tag == wanted)
      found.push_back(llvm::toStringRef(strings->contents).substr(offset).split('\0').first);
  return found;
}

const ElfSection *ElfFile::findSection(llvm::StringRef name) const {
  const auto found = std::ranges::find(sections, name, &ElfSection::name);
  return found == sections.end() ? nullptr : &*found;
}

llvm::Expected<Bytes> ElfFile::uncompressed(llvm::StringRef name) const {
  // Debuggers' 32-bit offsets reach no further.
  constexpr std::uint64_t maxSectionSize = 1ULL << 32;
  const ElfSection *section = findSection(name);
  if (!section)
    return Bytes();
  if ((section->flags & SHF_COMPRESSED) == 0)
    return section->contents.vec();
  auto decompressor = llvm::object::Decompressor::create(
      name, llvm::toStringRef(section->contents), !encoding.isBigEndian, encoding.pointerSize == 8);
  if (!decompressor)
    return decompressor.takeError();
  if (decompressor->getDecompressedSize() >= maxSectionSize)
    return makeError(name + " is 4 GiB or more");
  Bytes bytes;
  if (llvm::Error error = decompressor->resizeAndDecompress(bytes))
    return makeError(name + ": " + llvm::toString(std::move(error)));
  return bytes;
}

} // namespace clew
