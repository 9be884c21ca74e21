#include "disasm/formats/elf/elf_file.h"
#include "disasm/support/files.h"
#include "disasm/support/text.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Object/ELF.h>
#include <llvm/Support/FileSystem.h>

namespace clew {
namespace {

using namespace llvm::ELF;
using Parts = ElfFile::Parts;

/// LLVM's reader rejects all of a segment that is cut short, and the first notes matter most.
void readNotes(llvm::StringRef bytes, std::uint64_t alignment, ElfFile &file) {
  llvm::DataExtractor data = file.extractor(bytes);
  llvm::DataExtractor::Cursor at(0);
  while (at && !data.eof(at)) {
    const std::uint32_t ownerSize = data.getU32(at);
    const std::uint32_t size = data.getU32(at);
    ElfNote note{.type = data.getU32(at)};
    note.owner = data.getBytes(at, ownerSize).rtrim('\0');
    at.seek(llvm::alignTo(at.tell(), alignment));
    note.contents = data.getBytes(at, size);
    at.seek(llvm::alignTo(at.tell(), alignment));
    if (at)
      file.notes.push_back(note);
  }
  llvm::consumeError(at.takeError());
}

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
llvm::Error readRelocations(const Elf &elf, const typename Elf::Elf_Shdr &header, ElfFile &file) {
  const auto add = [&](const auto &relocation, std::optional<Address> addend) {
    // MIPS64 packs three types into one; the first decides.
    const std::uint32_t packed = relocation.getType(elf.isMips64EL());
    file.relocations.push_back(
        {relocation.r_offset,
         file.nameOfRelocation(file.machine == EM_MIPS ? packed & 0xff : packed),
         relocation.getSymbol(elf.isMips64EL()), addend});
  };
  if (header.sh_type == SHT_REL) {
    auto relocations = elf.rels(header);
    if (!relocations)
      return relocations.takeError();
    for (const auto &relocation : *relocations)
      add(relocation, std::nullopt);
  } else if (header.sh_type == SHT_RELA) {
    auto relocations = elf.relas(header);
    if (!relocations)
      return relocations.takeError();
    for (const auto &relocation : *relocations)
      add(relocation, static_cast<typename Elf::uintX_t>(relocation.r_addend));
  } else if (header.sh_type == SHT_RELR) {
    auto packed = elf.relrs(header);
    if (!packed)
      return packed.takeError();
    for (const auto &relocation : elf.decode_relrs(*packed))
      file.relocations.push_back({relocation.r_offset, "R_PACKED_RELATIVE"});
  }
  return llvm::Error::success();
}

template <class Elf>
llvm::Error readSection(const Elf &elf, const typename Elf::Elf_Shdr &header, Parts parts,
                        ElfFile &file) {
  auto name = elf.getSectionName(header);
  if (!name)
    return name.takeError();
  ElfSection &section =
      file.sections.emplace_back(ElfSection{name->str(), header.sh_type, header.sh_flags,
                                            header.sh_addr, header.sh_size, header.sh_addralign});
  if (section.type == SHT_NOBITS || section.type == SHT_NULL)
    return llvm::Error::success();
  if (parts >= Parts::Symbols && section.type == SHT_SYMTAB)
    return readSymbols(elf, header, file.symbols);
  if (llvm::Error error = elf.getSectionContents(header).moveInto(section.contents))
    return error;
  if (parts >= Parts::Symbols && section.type == SHT_DYNSYM)
    return readSymbols(elf, header, file.dynamicSymbols);
  return parts >= Parts::Relocations && section.isLoaded() ? readRelocations(elf, header, file)
                                                           : llvm::Error::success();
}

template <class Type> llvm::Expected<ElfFile> readAs(llvm::StringRef bytes, Parts parts) {
  auto elf = llvm::object::ELFFile<Type>::create(bytes);
  if (!elf)
    return makeError("truncated or damaged ELF header: " + llvm::toString(elf.takeError()));
  const auto &header = elf->getHeader();
  ElfFile file{.encoding = {Type::Is64Bits ? 8U : 4U, !elf->isLE()},
               .osAbi = header.e_ident[EI_OSABI],
               .type = header.e_type,
               .machine = header.e_machine,
               .flags = header.e_flags,
               .entry = header.e_entry};

  auto segments = elf->program_headers();
  if (!segments)
    return makeError("truncated or damaged ELF file: " + llvm::toString(segments.takeError()));
  file.endOfHeaders = header.e_phoff + (segments->size() * sizeof(typename Type::Phdr));
  for (const auto &each : *segments) {
    file.segments.push_back({each.p_type, each.p_flags, each.p_vaddr, each.p_memsz, each.p_align,
                             each.p_offset, each.p_filesz,
                             bytes.substr(each.p_offset, each.p_filesz)});
    if (each.p_type == PT_NOTE)
      readNotes(file.segments.back().bytes, each.p_align == 8 ? 8 : 4, file);
  }
  if (parts == Parts::Segments)
    return file;

  auto sections = elf->sections();
  if (!sections)
    return sections.takeError();
  for (const auto &section : *sections)
    if (llvm::Error error = readSection(*elf, section, parts, file))
      return error;
  return file;
}

} // namespace

llvm::Expected<ElfFile> ElfFile::read(llvm::StringRef bytes, Parts parts) {
  using namespace llvm::object;
  if (!bytes.starts_with(ElfMagic))
    return makeError(bytes.empty() ? "the file is empty" : "not an ELF file");
  const auto [width, order] = getElfArchType(bytes);
  if (width == ELFCLASS64)
    return order == ELFDATA2MSB ? readAs<ELF64BE>(bytes, parts) : readAs<ELF64LE>(bytes, parts);
  return order == ELFDATA2MSB ? readAs<ELF32BE>(bytes, parts) : readAs<ELF32LE>(bytes, parts);
}

llvm::Expected<ElfFile> ElfFile::open(llvm::StringRef path) {
  bool isRegular = false;
  if (const std::error_code failure = llvm::sys::fs::is_regular_file(path, isRegular))
    return llvm::errorCodeToError(failure);
  if (!isRegular)
    return makeError("not a regular file");
  // A core is mapped, because it can be larger than memory.
  llvm::file_magic kind;
  auto file = !llvm::identify_magic(path, kind) && kind == llvm::file_magic::elf_core
                  ? llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(
                        path, /*IsText=*/false, /*RequiresNullTerminator=*/false))
                  : readFile(path);
  if (!file)
    return file.takeError();
  auto elf = read((*file)->getBuffer(), Parts::Segments);
  if (elf)
    elf->file = std::move(*file);
  return elf;
}

llvm::StringRef ElfFile::nameOfRelocation(std::uint32_t relocationType) const {
  return llvm::object::getELFRelocationTypeName(machine, relocationType);
}

} // namespace clew
