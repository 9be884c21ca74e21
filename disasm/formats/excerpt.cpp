#include "disasm/formats/excerpt.h"

#include "disasm/formats/elf/elf_file.h"

#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/FileSystem.h>

namespace clew {
namespace {

namespace fs = llvm::sys::fs;

} // namespace

Excerpt::Excerpt(llvm::StringRef path) {
  std::uint64_t size = 0;
  if (!fs::is_regular_file(path) || fs::file_size(path, size) ||
      llvm::errorToBool(fs::openNativeFileForRead(path).moveInto(file)))
    return;
  memory.reset(static_cast<char *>(std::calloc(size, 1)));
  bytes = {memory.get(), memory ? size : 0};
  load(0, pageSize);
  if (bytes.starts_with(llvm::ELF::ElfMagic)) {
    loadElf();
  } else {
    load(0, size);
    llvm::consumeError(llvm::object::ObjectFile::createObjectFile({bytes, ""}).moveInto(parsed));
  }
  std::ignore = fs::closeFile(file);
}

void Excerpt::load(std::uint64_t offset, std::uint64_t count) {
  if (offset < bytes.size())
    llvm::consumeError(
        fs::readNativeFileSlice(file, {memory.get() + offset, bytes.substr(offset, count).size()},
                                offset)
            .takeError());
}

void Excerpt::loadElf() {
  using namespace llvm::ELF;
  const auto [width, order] = llvm::object::getElfArchType(bytes);
  const llvm::DataExtractor header(bytes, order == ELFDATA2LSB, width == ELFCLASS64 ? 8 : 4);
  std::uint64_t field =
      width == ELFCLASS64 ? offsetof(Elf64_Ehdr, e_phoff) : offsetof(Elf32_Ehdr, e_phoff);
  load(header.getAddress(&field), pageSize);
  // Linkers put the section headers last.
  if (const std::uint64_t sectionHeaders = header.getAddress(&field))
    load(sectionHeaders, bytes.size());
  // Firmware is known by the vectors that a segment starts with.
  if (const auto outline = llvm::expectedToOptional(ElfFile::read(bytes, ElfFile::Parts::Segments)))
    for (const ElfSegment &segment : outline->segments)
      load(segment.fileOffset, pageSize);
  if (llvm::errorToBool(
          llvm::object::ObjectFile::createELFObjectFile({bytes, ""}).moveInto(parsed)))
    return;

  field = width == ELFCLASS64 ? offsetof(Elf64_Ehdr, e_shstrndx) : offsetof(Elf32_Ehdr, e_shstrndx);
  const std::uint16_t names = header.getU16(&field);
  for (const llvm::object::ELFSectionRef section : parsed->sections())
    if (section.getIndex() == names || (names == SHN_XINDEX && section.getType() == SHT_STRTAB))
      load(section.getOffset(), section.getSize());
  for (const llvm::object::ELFSectionRef section : parsed->sections())
    if (llvm::is_contained({".eh_frame", ".debug_frame", ".ARM.attributes"},
                           llvm::expectedToOptional(section.getName()).value_or("")))
      load(section.getOffset(), section.getSize());
}

} // namespace clew
