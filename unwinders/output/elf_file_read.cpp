#include "disasm/text.h"
#include "unwinders/output/elf_file.h"

#include <llvm/Object/Decompressor.h>
#include <llvm/Object/ELF.h>

namespace clew {
namespace {

using namespace llvm::ELF;

/// Debuggers' 32-bit offsets reach no further.
constexpr std::uint64_t maxSectionSize = 1ULL << 32;

template <class Elf>
llvm::Error readSymbols(const Elf &elf, const typename Elf::Elf_Shdr &table,
                        std::vector<ElfSymbol> &result) {
  auto symbols = elf.symbols(&table);
  if (!symbols)
    return symbols.takeError();
  auto strings = elf.getStringTableForSymtab(table);
  if (!strings)
    return strings.takeError();
  for (const auto &symbol : symbols->drop_front(symbols->empty() ? 0 : 1)) {
    auto name = symbol.getName(*strings);
    if (!name)
      return name.takeError();
    result.push_back({name->str(), symbol.st_value, symbol.st_size, symbol.getType(),
                      symbol.getBinding(), symbol.st_other, symbol.st_shndx});
  }
  return llvm::Error::success();
}

template <class Elf>
llvm::Error readSection(const Elf &elf, const typename Elf::Elf_Shdr &header, bool withSymbols,
                        ElfFile &file) {
  auto name = elf.getSectionName(header);
  if (!name)
    return name.takeError();
  ElfSection &section =
      file.sections.emplace_back(ElfSection{name->str(), header.sh_type, header.sh_flags,
                                            header.sh_addr, header.sh_size, header.sh_addralign});
  if (section.type == SHT_NOBITS || section.type == SHT_NULL)
    return llvm::Error::success();
  if (withSymbols && section.type == SHT_SYMTAB)
    return readSymbols(elf, header, file.symbols);
  if (withSymbols && section.type == SHT_DYNSYM)
    return readSymbols(elf, header, file.dynamicSymbols);
  return elf.getSectionContents(header).moveInto(section.contents);
}

template <class Type> llvm::Expected<ElfFile> readAs(llvm::StringRef bytes, bool withSymbols) {
  auto elf = llvm::object::ELFFile<Type>::create(bytes);
  if (!elf)
    return elf.takeError();
  const auto &header = elf->getHeader();
  ElfFile file{.encoding = {Type::Is64Bits ? 8U : 4U, !elf->isLE()},
               .osAbi = header.e_ident[EI_OSABI],
               .type = header.e_type,
               .machine = header.e_machine,
               .flags = header.e_flags,
               .entry = header.e_entry};

  auto segments = elf->program_headers();
  if (!segments)
    return segments.takeError();
  for (const auto &segment : *segments)
    file.segments.push_back(
        {segment.p_type, segment.p_flags, segment.p_vaddr, segment.p_memsz, segment.p_align});

  auto sections = elf->sections();
  if (!sections)
    return sections.takeError();
  for (const auto &section : *sections)
    if (llvm::Error error = readSection(*elf, section, withSymbols, file))
      return error;
  return file;
}

} // namespace

llvm::Expected<ElfFile> ElfFile::read(llvm::StringRef file, bool withSymbols) {
  using namespace llvm::object;
  if (!file.starts_with(ElfMagic))
    return makeError("not an ELF file");
  const auto [width, order] = getElfArchType(file);
  if (width == ELFCLASS64)
    return order == ELFDATA2MSB ? readAs<ELF64BE>(file, withSymbols)
                                : readAs<ELF64LE>(file, withSymbols);
  return order == ELFDATA2MSB ? readAs<ELF32BE>(file, withSymbols)
                              : readAs<ELF32LE>(file, withSymbols);
}

const ElfSection *ElfFile::findSection(llvm::StringRef name) const {
  const auto found = std::ranges::find(sections, name, &ElfSection::name);
  return found == sections.end() ? nullptr : &*found;
}

llvm::Expected<Bytes> ElfFile::uncompressed(llvm::StringRef name) const {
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
