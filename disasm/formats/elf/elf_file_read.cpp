#include "disasm/formats/elf/elf_file.h"
#include "disasm/support/files.h"
#include "disasm/support/text.h"

#include <llvm/Object/ELF.h>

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
  result.reserve(symbols->size());
  for (const auto &symbol : symbols->drop_front(symbols->empty() ? 0 : 1)) {
    auto name = symbol.getName(*strings);
    if (!name)
      return name.takeError();
    result.push_back({*name, symbol.st_value, symbol.st_size, symbol.getType(), symbol.getBinding(),
                      symbol.st_other, symbol.st_shndx});
  }
  return llvm::Error::success();
}

/// LLVM makes room for as many as Android's header claims.
std::uint64_t countOfPacked(llvm::StringRef table) {
  std::uint64_t afterMagic = 4;
  return llvm::DataExtractor(table, true, 0).getSLEB128(&afterMagic);
}

template <class Elf>
llvm::Error readRelocations(const Elf &elf, const typename Elf::Elf_Shdr &header, Parts parts,
                            ElfFile &file) {
  // A large library has a few hundred thousand, which only discovery needs.
  constexpr std::uint64_t maxQuickSize = 256 << 10;
  const bool skipsRelative = parts == Parts::Imports && header.sh_size > maxQuickSize;
  file.lacksRelativeRelocations |=
      skipsRelative &&
      (header.sh_type == SHT_REL || header.sh_type == SHT_RELA || header.sh_type == SHT_RELR);
  const std::uint32_t relative = elf.getRelativeRelocationType();
  const auto add = [&](const auto &relocation, std::optional<Address> addend) {
    // MIPS64 packs three types into one; the first decides.
    const std::uint32_t packed = relocation.getType(elf.isMips64EL());
    if (!skipsRelative || packed != relative)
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
  } else if (header.sh_type == SHT_ANDROID_REL || header.sh_type == SHT_ANDROID_RELA) {
    if (countOfPacked(llvm::toStringRef(file.sections.back().contents)) > elf.getBufSize())
      return makeError("its packed relocations are damaged");
    auto relocations = elf.android_relas(header);
    if (!relocations)
      return relocations.takeError();
    for (const auto &relocation : *relocations)
      add(relocation,
          header.sh_type == SHT_ANDROID_REL
              ? std::nullopt
              : std::optional<Address>(static_cast<typename Elf::uintX_t>(relocation.r_addend)));
  } else if ((header.sh_type == SHT_RELR || header.sh_type == SHT_ANDROID_RELR) && !skipsRelative) {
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
  // Old GNU ld takes any name that starts with ".rel" for relocations, as Atmel's `.relocate`.
  if (llvm::is_contained({SHT_REL, SHT_RELA}, section.type) && section.isLoaded() &&
      !file.findSegment(PT_DYNAMIC) && !name->starts_with(".rel.") && !name->starts_with(".rela."))
    section.type = SHT_PROGBITS;
  if (section.type == SHT_NOBITS || section.type == SHT_NULL)
    return llvm::Error::success();
  if (parts >= Parts::Symbols && section.type == SHT_SYMTAB)
    return readSymbols(elf, header, file.symbols);
  if (llvm::Error error = elf.getSectionContents(header).moveInto(section.contents)) {
    if (section.isLoaded())
      return error;
    llvm::consumeError(std::move(error));
    section.size = 0;
  }
  if (parts >= Parts::Symbols && section.type == SHT_DYNSYM)
    return readSymbols(elf, header, file.dynamicSymbols);
  return parts >= Parts::Imports && section.isLoaded() && section.type != SHT_PROGBITS
             ? readRelocations(elf, header, parts, file)
             : llvm::Error::success();
}

/// A core with 65,535 segments or more has their number at its very end, which may be cut off. But
/// the first one's contents start where the headers end.
template <class Elf>
llvm::Expected<typename Elf::Elf_Phdr_Range> programHeadersOf(const Elf &elf,
                                                              llvm::StringRef bytes) {
  using Header = typename Elf::Elf_Phdr;
  const auto &header = elf.getHeader();
  const llvm::StringRef table = bytes.substr(header.e_phoff);
  if (header.e_type != ET_CORE || header.e_phnum != PN_XNUM || table.size() < sizeof(Header) ||
      header.e_phoff % alignof(Header) != 0)
    return elf.program_headers();
  const auto *first = reinterpret_cast<const Header *>(table.data());
  return llvm::ArrayRef(first,
                        table.take_front(first->p_offset - header.e_phoff).size() / sizeof(Header));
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

  auto segments = programHeadersOf(*elf, bytes);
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
  auto file = readFile(path, Access::Map);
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
