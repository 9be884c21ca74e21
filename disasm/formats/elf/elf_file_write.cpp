#include "disasm/formats/elf/elf_file.h"

namespace clew {
namespace {

using namespace llvm::ELF;

/// Enough for notes and for the headers of compressed sections.
constexpr unsigned fileAlignment = 8;

struct RecordSizes {
  unsigned header, segment, section, symbol;
};

RecordSizes recordSizes(Encoding encoding) {
  if (encoding.pointerSize == 8)
    return {sizeof(Elf64_Ehdr), sizeof(Elf64_Phdr), sizeof(Elf64_Shdr), sizeof(Elf64_Sym)};
  return {sizeof(Elf32_Ehdr), sizeof(Elf32_Phdr), sizeof(Elf32_Shdr), sizeof(Elf32_Sym)};
}

void writeSymbol(ByteWriter &out, const ElfSymbol &symbol, std::uint32_t name) {
  const auto writeExtent = [&] {
    out.pointer(symbol.value);
    out.pointer(symbol.size);
  };
  out.u32(name);
  if (out.encoding.pointerSize == 4)
    writeExtent();
  out.u8(symbol.binding << 4 | symbol.type);
  out.u8(symbol.other);
  out.u16(symbol.section);
  if (out.encoding.pointerSize == 8)
    writeExtent();
}

void addSymbolTable(const ElfFile &file, std::vector<ElfSection> &sections) {
  ByteWriter table(file.encoding);
  ByteWriter names(file.encoding, {0});
  const auto writeAll = [&](bool local) {
    for (const ElfSymbol &symbol : file.symbols)
      if ((symbol.binding == STB_LOCAL) == local) {
        writeSymbol(table, symbol, names.size());
        names.string(symbol.name);
      }
  };
  const unsigned symbolSize = recordSizes(file.encoding).symbol;
  writeSymbol(table, {}, 0);
  writeAll(/*local=*/true);
  const std::size_t firstGlobal = table.size() / symbolSize;
  writeAll(/*local=*/false);

  ElfSection &symtab =
      sections.emplace_back(ElfSection::holding(".symtab", SHT_SYMTAB, table.take()));
  symtab.link = sections.size();
  symtab.info = firstGlobal;
  symtab.entrySize = symbolSize;
  symtab.alignment = file.encoding.pointerSize;
  sections.push_back(ElfSection::holding(".strtab", SHT_STRTAB, names.take()));
}

/// Returns the offset of each section's name.
std::vector<std::uint32_t> addSectionNames(Encoding encoding, std::vector<ElfSection> &sections) {
  sections.push_back({.name = ".shstrtab"});
  ByteWriter names(encoding);
  std::vector<std::uint32_t> offsets;
  for (const ElfSection &section : sections) {
    offsets.push_back(names.size());
    names.string(section.name);
  }
  sections.back() = ElfSection::holding(".shstrtab", SHT_STRTAB, names.take());
  return offsets;
}

void writeHeader(ByteWriter &out, const ElfFile &file, std::size_t sectionCount) {
  const RecordSizes sizes = recordSizes(file.encoding);
  out.append(llvm::arrayRefFromStringRef(ElfMagic));
  out.u8(file.encoding.pointerSize == 8 ? ELFCLASS64 : ELFCLASS32);
  out.u8(file.encoding.isBigEndian ? ELFDATA2MSB : ELFDATA2LSB);
  out.u8(EV_CURRENT);
  out.u8(file.osAbi);
  out.padTo(EI_NIDENT);
  out.u16(file.type);
  out.u16(file.machine);
  out.u32(EV_CURRENT);
  out.pointer(file.entry);
  out.pointer(file.segments.empty() ? 0 : sizes.header);
  out.pointer(sizes.header + (file.segments.size() * sizes.segment));
  out.u32(file.flags);
  out.u16(sizes.header);
  out.u16(sizes.segment);
  out.u16(file.segments.size());
  out.u16(sizes.section);
  out.u16(sectionCount);
  out.u16(sectionCount - 1);
}

void writeSegment(ByteWriter &out, const ElfSegment &segment) {
  out.u32(segment.type);
  if (out.encoding.pointerSize == 8)
    out.u32(segment.flags);
  out.pointer(0);
  out.pointer(segment.address);
  out.pointer(segment.address);
  out.pointer(0);
  out.pointer(segment.size);
  if (out.encoding.pointerSize == 4)
    out.u32(segment.flags);
  out.pointer(segment.alignment);
}

void writeSectionHeader(ByteWriter &out, const ElfSection &section, std::uint32_t name,
                        std::uint64_t offset) {
  out.u32(name);
  out.u32(section.type);
  out.pointer(section.flags);
  out.pointer(section.address);
  out.pointer(section.type == SHT_NULL ? 0 : offset);
  out.pointer(section.size);
  out.u32(section.link);
  out.u32(section.info);
  out.pointer(section.type == SHT_NULL ? 0 : section.alignment);
  out.pointer(section.entrySize);
}

} // namespace

ElfSection ElfSection::holding(llvm::StringRef name, std::uint32_t type, Bytes contents) {
  auto storage = std::make_shared<const Bytes>(std::move(contents));
  return {.name = name.str(),
          .type = type,
          .size = storage->size(),
          .contents = *storage,
          .storage = storage};
}

void ElfFile::setSection(llvm::StringRef name, Bytes contents) {
  const auto found = std::ranges::find(sections, name, &ElfSection::name);
  (found == sections.end() ? sections.emplace_back() : *found) =
      ElfSection::holding(name, SHT_PROGBITS, std::move(contents));
}

Bytes ElfFile::write() const {
  std::vector<ElfSection> all = sections;
  addSymbolTable(*this, all);
  const std::vector<std::uint32_t> names = addSectionNames(encoding, all);

  ByteWriter out(encoding);
  writeHeader(out, *this, all.size());
  for (const ElfSegment &segment : segments)
    writeSegment(out, segment);
  std::uint64_t offset = out.size() + (all.size() * recordSizes(encoding).section);
  for (std::size_t i = 0; i < all.size(); ++i) {
    offset = llvm::alignTo(offset, fileAlignment);
    writeSectionHeader(out, all[i], names[i], offset);
    offset += all[i].contents.size();
  }
  out.reserve(offset);
  for (const ElfSection &section : all) {
    out.padTo(fileAlignment);
    out.append(section.contents);
  }
  return out.take();
}

Bytes ElfFile::withSectionTable(llvm::StringRef original) const {
  std::vector<ElfSection> all = sections;
  const std::vector<std::uint32_t> names = addSectionNames(encoding, all);
  ByteWriter out(encoding, llvm::arrayRefFromStringRef(original).vec());
  all.back().fileOffset = out.size();
  out.append(all.back().contents);
  out.padTo(encoding.pointerSize);
  const bool isWide = encoding.pointerSize == 8;
  out.overwrite(isWide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff), out.size(),
                encoding.pointerSize);
  // The header ends with the size of an entry, their number, and the index of the names.
  const RecordSizes sizes = recordSizes(encoding);
  out.overwrite(sizes.header - 6, sizes.section, 2);
  out.overwrite(sizes.header - 4, all.size(), 2);
  out.overwrite(sizes.header - 2, all.size() - 1, 2);
  for (const auto [section, name] : llvm::zip(all, names))
    writeSectionHeader(out, section, name, section.fileOffset);
  return out.take();
}

} // namespace clew
