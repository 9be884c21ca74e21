#include "disasm/formats/elf/elf_extend.h"

#include "disasm/support/text.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/Object/ELF.h>

#include <set>
#include <span>

namespace clew {
namespace {

using namespace llvm::ELF;

constexpr std::uint64_t smallestPage = 4096;
constexpr std::uint64_t largestPage = 64 << 10;
constexpr std::uint64_t maxWrittenZeros = 256 << 20;
/// Enough for any section that is moved, in the file or in memory.
constexpr std::uint64_t blockAlignment = 16;

template <class Elf> class Extender {
public:
  Extender(llvm::StringRef file, const ElfExtension &extension)
      : file(file), extension(extension), front(file.bytes_begin(), file.bytes_end()) {}

  llvm::Expected<Bytes> run() {
    if (llvm::Error error = read())
      return error;
    if (extension.host != 0)
      overlay();
    else if (llvm::Error error = extension.layOut ? addLoaded() : llvm::Error::success())
      return error;
    if (typename Elf::uint(lastLoad().p_vaddr + lastLoad().p_memsz) < memoryEnd)
      return makeError("there is no room for a table above its last segment");
    if (!extension.symbols.empty() && !sections.empty())
      addSymbols();
    return write();
  }

private:
  using Segment = typename Elf::Phdr;
  using Section = typename Elf::Shdr;
  using DynamicEntry = typename Elf::Dyn;

  llvm::Error read();
  bool mayBeLoader();
  llvm::Error addLoaded();
  /// How the sections after the program headers make room for more of those.
  struct Room {
    std::vector<Section *> sliding;
    std::vector<Section *> evicted;
    std::uint64_t limit = 0;
    bool holdsNothingElse = false;
  };
  std::optional<Room> findRoom(std::size_t count, bool evictsNotes);
  void makeRoom(const Room &room, std::size_t count);
  bool isMovable(const Section &section);
  void evict(Section &section);
  void move(Section &section, std::uint64_t offset, Address address);
  void followMoves();
  bool canExtendLastSegment();
  void extendLastSegment();
  void appendSections(Segment &segment);
  void addHeader(const ElfSection &added, std::uint64_t offset, std::uint64_t flags);
  void overlay();
  void addSymbols();
  Bytes write();
  void sortSections();

  static void setSize(Segment &segment, std::uint64_t size) {
    segment.p_filesz = size;
    segment.p_memsz = size;
  }
  static std::uint64_t place(std::uint64_t offset, const Section *section) {
    return llvm::alignTo(offset, std::max<std::uint64_t>(section->sh_addralign, 1));
  }
  static bool isLoad(const Segment &segment) { return segment.p_type == PT_LOAD; }
  Segment &firstLoad() { return *llvm::find_if(segments, isLoad); }
  auto afterLastLoad() { return std::find_if(segments.rbegin(), segments.rend(), isLoad).base(); }
  Segment &lastLoad() { return *std::prev(afterLastLoad()); }
  llvm::StringRef nameOf(const Section &section) const {
    return llvm::StringRef(names).substr(section.sh_name).split('\0').first;
  }
  llvm::ArrayRef<std::uint8_t> contentsOf(const Section &section) const {
    return llvm::arrayRefFromStringRef(file.substr(section.sh_offset, section.sh_size));
  }
  template <class Value> void append(llvm::ArrayRef<Value> values) {
    const auto *bytes = reinterpret_cast<const std::uint8_t *>(values.data());
    front.insert(front.end(), bytes, bytes + (values.size() * sizeof(Value)));
  }
  template <class Value> void overwrite(std::uint64_t offset, llvm::ArrayRef<Value> values) {
    std::copy_n(reinterpret_cast<const std::uint8_t *>(values.data()),
                values.size() * sizeof(Value), front.data() + offset);
  }
  void pad(std::uint64_t alignment) { front.resize(llvm::alignTo(front.size(), alignment)); }

  const llvm::StringRef file;
  const ElfExtension &extension;
  /// The output. At first it is the part of the file that is loaded, `loadedSize` bytes.
  Bytes front;
  std::uint64_t loadedSize = 0;
  Address memoryEnd = 0;
  std::uint64_t pageSize = smallestPage;
  /// Where what is new starts.
  std::uint64_t newOffset = 0;
  Address newAddress = 0;

  typename Elf::Ehdr header{};
  std::vector<Segment> segments;
  std::vector<Section> sections;
  std::vector<Section> originalSections;
  std::string names;
  std::vector<DynamicEntry> dynamic;
  std::uint64_t dynamicOffset = 0;
  /// The indices of sections that the program may find by a symbol.
  std::set<unsigned> pinned;
  /// The program headers that are to describe new sections.
  std::vector<Segment> newHeaders;
};

template <class Elf> llvm::Error Extender<Elf>::read() {
  auto elf = llvm::object::ELFFile<Elf>::create(file);
  if (!elf)
    return elf.takeError();
  header = elf->getHeader();
  auto programHeaders = elf->program_headers();
  if (!programHeaders)
    return programHeaders.takeError();
  segments = programHeaders->vec();
  loadedSize = header.e_phoff + (segments.size() * sizeof(Segment));
  for (const Segment &segment : segments) {
    if (segment.p_filesz != 0 && file.substr(segment.p_offset).size() < segment.p_filesz)
      return makeError("truncated or damaged ELF file: a segment ends outside it");
    if (segment.p_type == PT_DYNAMIC) {
      dynamicOffset = segment.p_offset;
      dynamic.resize(segment.p_filesz / sizeof(DynamicEntry));
      llvm::copy(file.substr(dynamicOffset, dynamic.size() * sizeof(DynamicEntry)),
                 reinterpret_cast<char *>(dynamic.data()));
    }
    // RISC-V's attributes have a program header, but are not loaded.
    if (segment.p_filesz != 0 && segment.p_memsz != 0)
      loadedSize = std::max<std::uint64_t>(loadedSize, segment.p_offset + segment.p_filesz);
    if (segment.p_type != PT_LOAD)
      continue;
    memoryEnd = std::max<Address>(memoryEnd, segment.p_vaddr + segment.p_memsz);
    if (llvm::isPowerOf2_64(segment.p_align))
      pageSize = std::clamp<std::uint64_t>(segment.p_align, pageSize, largestPage);
  }
  if (memoryEnd == 0 || loadedSize < sizeof header)
    return makeError("it has no loadable segment");
  front.resize(loadedSize);
  newOffset = llvm::alignTo(loadedSize, blockAlignment);
  newAddress = llvm::alignTo(memoryEnd, pageSize) + (newOffset % pageSize);

  auto sectionHeaders = elf->sections();
  if (!sectionHeaders)
    return sectionHeaders.takeError();
  originalSections = sections = sectionHeaders->vec();
  if (sections.empty())
    return llvm::Error::success();
  if (sections.size() + 8 >= SHN_LORESERVE || header.e_shstrndx >= sections.size())
    return makeError("it has too many sections");
  auto strings = elf->getSectionStringTable(*sectionHeaders);
  if (!strings)
    return strings.takeError();
  names = strings->str();
  for (const Section &section : *sectionHeaders)
    if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
      if (const auto symbols = llvm::expectedToOptional(elf->symbols(&section)))
        for (const auto &symbol : *symbols)
          if (symbol.getBinding() != STB_LOCAL)
            pinned.insert(symbol.st_shndx);
  return llvm::Error::success();
}

template <class Elf> bool Extender<Elf>::mayBeLoader() {
  const auto rulesOut = [](const DynamicEntry &entry) {
    return entry.d_tag == DT_NEEDED || (entry.d_tag == DT_FLAGS_1 && entry.getVal() & DF_1_PIE);
  };
  const auto isInterpreter = [](const Segment &segment) { return segment.p_type == PT_INTERP; };
  return header.e_type == ET_DYN && header.e_entry != 0 && llvm::none_of(dynamic, rulesOut) &&
         llvm::none_of(segments, isInterpreter);
}

template <class Elf> llvm::Error Extender<Elf>::addLoaded() {
  const auto isOfType = [](std::uint32_t type) {
    return [type](const Segment &each) { return each.p_type == type; };
  };
  const std::size_t slots = segments.size();
  std::erase_if(segments, isOfType(PT_NULL));
  for (const std::uint32_t type : llvm::make_first_range(extension.headers))
    std::erase_if(segments, isOfType(type));
  std::size_t count = segments.size() + extension.headers.size();
  const auto roomFor = [&](std::size_t wanted, bool evictsNotes) {
    return wanted <= slots ? Room() : findRoom(wanted, evictsNotes);
  };

  // Older kernels zero a loader's `.bss` only if its segment is the last.
  std::optional<Room> room = mayBeLoader() ? std::nullopt : roomFor(count + 1, false);
  const bool extends = !room && canExtendLastSegment() &&
                       ((room = roomFor(count, false)) || (room = roomFor(count, true)));
  if (!room && (extension.headers.empty() || mayBeLoader() ||
                memoryEnd - firstLoad().p_vaddr - loadedSize + pageSize > maxWrittenZeros))
    return makeError("it has no room for another program header, and its last segment cannot be "
                     "extended; use a side table, from 'clew recover --format table'");
  count += extends ? 0 : 1;
  if (extends)
    extendLastSegment();
  if (room && count > slots)
    makeRoom(*room, count);
  if (!room) {
    // The headers move after all, to where their offset is their distance from the first segment.
    newAddress =
        llvm::alignTo(std::max<Address>(memoryEnd, firstLoad().p_vaddr + loadedSize), pageSize);
    header.e_phoff = newOffset = newAddress - (firstLoad().p_vaddr - firstLoad().p_offset);
    front.resize(newOffset + (count * sizeof(Segment)));
  }
  if (!extends) {
    Segment segment{};
    segment.p_type = PT_LOAD;
    segment.p_flags = PF_R;
    segment.p_offset = newOffset;
    segment.p_vaddr = newAddress;
    segment.p_paddr = segment.p_vaddr;
    segment.p_align = pageSize;
    segments.insert(afterLastLoad(), segment);
  }
  appendSections(lastLoad());
  llvm::append_range(segments, newHeaders);
  segments.resize(std::max(segments.size(), slots));
  for (Segment &each : segments)
    if (each.p_type == PT_PHDR) {
      each.p_vaddr += header.e_phoff - each.p_offset;
      each.p_paddr = each.p_vaddr;
      each.p_offset = header.e_phoff;
      setSize(each, segments.size() * sizeof(Segment));
    }
  return llvm::Error::success();
}

/// Only program headers and dynamic entries lead to these.
template <class Elf> bool Extender<Elf>::isMovable(const Section &section) {
  const bool isForLoader =
      nameOf(section) == ".interp" ||
      llvm::is_contained({SHT_NOTE, SHT_HASH, SHT_GNU_HASH, SHT_DYNSYM, SHT_STRTAB, SHT_GNU_versym,
                          SHT_GNU_verneed, SHT_GNU_verdef},
                         std::uint32_t{section.sh_type}) ||
      (header.e_machine == EM_MIPS &&
       llvm::is_contained({SHT_MIPS_ABIFLAGS, SHT_MIPS_REGINFO, SHT_MIPS_OPTIONS},
                          std::uint32_t{section.sh_type}));
  return isForLoader && section.sh_addralign <= blockAlignment &&
         contentsOf(section).size() == section.sh_size &&
         !pinned.contains(&section - sections.data());
}

/// Slides the sections after the program headers along. What no longer fits goes to the new
/// segment.
template <class Elf>
auto Extender<Elf>::findRoom(std::size_t count, bool evictsNotes) -> std::optional<Room> {
  const std::uint64_t needed = header.e_phoff + (count * sizeof(Segment));
  const Segment first = firstLoad();
  if (sections.empty() || first.p_offset != 0 || first.p_filesz != first.p_memsz ||
      header.e_phoff != sizeof header)
    return std::nullopt;
  std::vector<Section *> sliding;
  for (Section &section : sections)
    if (section.sh_type != SHT_NULL && section.sh_type != SHT_NOBITS && section.sh_size != 0)
      sliding.push_back(&section);
  llvm::stable_sort(sliding, [](auto *a, auto *b) { return a->sh_offset < b->sh_offset; });
  const auto fixed = llvm::find_if(sliding, [&](const Section *section) {
    return section->sh_offset + section->sh_size > first.p_filesz || !isMovable(*section);
  });
  // A segment with nothing else in it can grow into the rest of its page.
  std::uint64_t limit =
      std::min<std::uint64_t>(llvm::alignTo(first.p_filesz, smallestPage), loadedSize);
  if (fixed != sliding.end())
    limit = std::min<std::uint64_t>(limit, (*fixed)->sh_offset);
  const bool holdsNothingElse = fixed == sliding.end() || (*fixed)->sh_offset >= first.p_filesz;
  sliding.erase(fixed, sliding.end());

  const auto endOfSliding = [&] {
    std::uint64_t end = needed;
    for (const Section *section : sliding)
      end = place(end, section) + section->sh_size;
    return end;
  };
  // Other notes stay in the first page, which is the only one that a core file keeps.
  const auto cost = [&](const Section *section) {
    const bool isNote = section->sh_type == SHT_NOTE;
    return std::tuple(isNote && nameOf(*section) != ".note.ABI-tag", isNote,
                      std::uint64_t{section->sh_size});
  };
  std::vector<Section *> evicted;
  while (endOfSliding() > limit) {
    const auto cheapest = std::ranges::min_element(sliding, {}, cost);
    if (cheapest == sliding.end() || (std::get<0>(cost(*cheapest)) && !evictsNotes))
      return std::nullopt;
    evicted.push_back(*cheapest);
    sliding.erase(cheapest);
  }
  std::ranges::sort(evicted);
  return Room{sliding, evicted, limit, holdsNothingElse};
}

template <class Elf> void Extender<Elf>::makeRoom(const Room &room, std::size_t count) {
  const auto &[sliding, evicted, limit, holdsNothingElse] = room;
  const Segment first = firstLoad();
  std::fill(front.begin() + header.e_phoff, front.begin() + limit, 0);
  std::uint64_t end = header.e_phoff + (count * sizeof(Segment));
  for (Section *section : sliding) {
    end = place(end, section);
    move(*section, end, first.p_vaddr + end);
    end += section->sh_size;
  }
  for (Section *section : evicted)
    evict(*section);
  followMoves();
  // `strip` gives the segment the size of its sections, and expects to find it so.
  if (holdsNothingElse)
    setSize(firstLoad(), end);
}

template <class Elf> void Extender<Elf>::evict(Section &section) {
  const std::uint64_t offset = place(std::max<std::uint64_t>(front.size(), newOffset), &section);
  front.resize(offset + section.sh_size);
  move(section, offset, newAddress + (offset - newOffset));
}

template <class Elf>
void Extender<Elf>::move(Section &section, std::uint64_t offset, Address address) {
  overwrite(offset, contentsOf(section));
  section.sh_offset = offset;
  section.sh_addr = address;
}

template <class Elf> void Extender<Elf>::followMoves() {
  const auto beforeAndNow = llvm::zip(originalSections, sections);
  for (DynamicEntry &entry : dynamic) {
    if (!llvm::is_contained({DT_HASH, DT_GNU_HASH, DT_SYMTAB, DT_STRTAB, DT_VERSYM, DT_VERNEED,
                             DT_VERDEF, DT_MIPS_OPTIONS},
                            entry.getTag()))
      continue;
    for (const auto &[before, now] : beforeAndNow)
      if (before.sh_addr != now.sh_addr && before.sh_addr == entry.getPtr()) {
        entry.d_un.d_ptr = now.sh_addr;
        break;
      }
  }
  for (Segment &segment : segments) {
    const AddressRange range{segment.p_offset, segment.p_offset + segment.p_filesz};
    std::vector<const Section *> inside;
    bool isMoved = false;
    for (const auto &[before, now] : beforeAndNow)
      if ((before.sh_flags & SHF_ALLOC) != 0 && range.contains(before.sh_offset)) {
        inside.push_back(&now);
        isMoved |= before.sh_addr != now.sh_addr;
      }
    if (segment.p_type == PT_LOAD || segment.p_type == PT_GNU_RELRO || !isMoved)
      continue;
    // If only some of its notes were evicted, it keeps the others.
    llvm::sort(inside, [](auto *a, auto *b) { return a->sh_offset < b->sh_offset; });
    while (inside.front()->sh_offset < newOffset && inside.back()->sh_offset >= newOffset)
      inside.pop_back();
    segment.p_offset = inside.front()->sh_offset;
    segment.p_vaddr = inside.front()->sh_addr;
    segment.p_paddr = segment.p_vaddr;
    setSize(segment, inside.back()->sh_offset + inside.back()->sh_size - segment.p_offset);
  }
}

template <class Elf> bool Extender<Elf>::canExtendLastSegment() {
  const Segment &last = lastLoad();
  return last.p_offset + last.p_filesz == loadedSize && last.p_vaddr + last.p_memsz == memoryEnd &&
         last.p_memsz - last.p_filesz <= maxWrittenZeros;
}

/// With no room for another program header, what is new follows `.bss`, which is then written out.
template <class Elf> void Extender<Elf>::extendLastSegment() {
  const Segment &last = lastLoad();
  for (Section &section : sections)
    if (section.sh_type == SHT_NOBITS && (section.sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
        section.sh_addr >= last.p_vaddr)
      section.sh_offset = last.p_offset + (section.sh_addr - last.p_vaddr);
  // A loader allocates from the rest of its own last page.
  newAddress = llvm::alignTo(memoryEnd, mayBeLoader() ? pageSize : blockAlignment);
  newOffset = last.p_offset + (newAddress - last.p_vaddr);
  front.resize(newOffset);
}

template <class Elf> void Extender<Elf>::appendSections(Segment &segment) {
  const auto addressOfEnd = [&] { return segment.p_vaddr + (front.size() - segment.p_offset); };
  const llvm::StringRef old =
      segment.p_offset < loadedSize ? file.substr(segment.p_offset, segment.p_filesz) : "";
  front.resize(
      newOffset +
      llvm::alignTo(std::max<std::uint64_t>(front.size(), newOffset) - newOffset, blockAlignment));
  std::vector<ElfSection> added = extension.layOut(addressOfEnd());
  if (!extension.trailer.empty() && old.ends_with(extension.trailer)) {
    const Address end = llvm::alignTo(added.back().range().end, 4);
    added.push_back(ElfSection::holding(".trailer", SHT_PROGBITS,
                                        llvm::arrayRefFromStringRef(extension.trailer).vec()));
    added.back().address = end;
  }
  for (const ElfSection &section : added) {
    front.resize(front.size() + (section.address - addressOfEnd()));
    addHeader(section, front.size(), SHF_ALLOC);
    append(section.contents);
  }
  setSize(segment, front.size() - segment.p_offset);
}

template <class Elf>
void Extender<Elf>::addHeader(const ElfSection &added, std::uint64_t offset, std::uint64_t flags) {
  const auto addName = [&](const std::string &name) {
    names.append(name.c_str(), name.size() + 1);
    return names.size() - name.size() - 1;
  };
  Section section{};
  for (const auto [index, old] : llvm::enumerate(sections)) {
    if (nameOf(old) == added.name) {
      old.sh_name = addName(".orig" + added.name);
      old.sh_type = SHT_PROGBITS;
      old.sh_flags &= ~typename Elf::uint{SHF_LINK_ORDER};
      old.sh_link = 0;
    }
    if ((added.flags & SHF_LINK_ORDER) != 0 && (old.sh_flags & SHF_EXECINSTR) != 0 &&
        (section.sh_link == 0 || old.sh_size > sections[section.sh_link].sh_size))
      section.sh_link = index;
  }
  section.sh_name = addName(added.name);
  section.sh_type = added.type;
  section.sh_flags = flags | added.flags;
  section.sh_offset = offset;
  section.sh_addr = added.address;
  section.sh_size = added.contents.size();
  section.sh_addralign = std::max<std::uint64_t>(added.alignment, 4);
  if (!sections.empty())
    sections.push_back(section);
  for (const auto &[type, name] : extension.headers)
    if (name == added.name) {
      Segment &segment = newHeaders.emplace_back();
      segment.p_type = type;
      segment.p_flags = PF_R;
      segment.p_offset = offset;
      segment.p_vaddr = added.address;
      segment.p_paddr = added.address;
      segment.p_align = 4;
      setSize(segment, added.contents.size());
    }
}

template <class Elf> void Extender<Elf>::overlay() {
  const Section host = sections[extension.host];
  pad(blockAlignment);
  sections[extension.host].sh_offset = front.size();
  append(contentsOf(host));
  for (const ElfSection &section : extension.layOut(llvm::alignTo(host.sh_addr, blockAlignment))) {
    const std::uint64_t offset = host.sh_offset + (section.address - host.sh_addr);
    overwrite(offset, section.contents);
    addHeader(section, offset, SHF_ALLOC);
  }
  for (Segment &old : segments)
    for (const Segment &added : newHeaders)
      if (old.p_type == added.p_type)
        old = added;
}

/// They must all be local.
template <class Elf> void Extender<Elf>::addSymbols() {
  std::vector<typename Elf::Sym> symbols(1);
  std::string strings(1, '\0');
  for (const ElfSymbol &symbol : extension.symbols) {
    auto &entry = symbols.emplace_back();
    entry.st_name = strings.size();
    entry.st_value = symbol.value;
    entry.st_size = symbol.size;
    entry.st_other = symbol.other;
    entry.st_shndx = symbol.section;
    entry.setBindingAndType(STB_LOCAL, symbol.type);
    strings.append(symbol.name).push_back(0);
  }
  const auto add = [&](const char *name, std::uint32_t type, auto contents) -> Section & {
    pad(blockAlignment);
    addHeader({.name = name, .type = type, .alignment = sizeof(typename Elf::uint)}, front.size(),
              0);
    append(contents);
    sections.back().sh_size = front.size() - sections.back().sh_offset;
    return sections.back();
  };
  Section &table = add(".symtab", SHT_SYMTAB, llvm::ArrayRef(symbols));
  table.sh_link = sections.size();
  table.sh_info = symbols.size();
  table.sh_entsize = sizeof symbols[0];
  add(".strtab", SHT_STRTAB, llvm::arrayRefFromStringRef(strings)).sh_addralign = 1;
}

/// patchelf takes the section headers to be in the file's order. Otherwise it writes its own
/// program header over the first section.
template <class Elf> void Extender<Elf>::sortSections() {
  auto order = llvm::to_vector(llvm::seq<unsigned>(sections.size()));
  const auto placeOf = [&](unsigned index) {
    const Section &section = sections[index];
    const bool isLoaded = (section.sh_flags & SHF_ALLOC) != 0;
    const bool isNew =
        isLoaded && (index >= originalSections.size() || section.sh_addr >= newAddress);
    return std::pair(!isLoaded, isNew ? Address{section.sh_addr} : 0);
  };
  std::ranges::stable_sort(llvm::drop_begin(order), {}, placeOf);
  const auto renumber = [&](auto &index) {
    if (index < order.size())
      index = llvm::find(order, index) - order.begin();
  };

  std::vector<Section> sorted;
  for (const unsigned index : order) {
    Section &section = sorted.emplace_back(sections[index]);
    renumber(section.sh_link);
    if (section.sh_type == SHT_REL || section.sh_type == SHT_RELA ||
        (section.sh_flags & SHF_INFO_LINK) != 0)
      renumber(section.sh_info);
    if (section.sh_type != SHT_SYMTAB && section.sh_type != SHT_DYNSYM)
      continue;
    const llvm::StringRef bytes =
        llvm::toStringRef(front).substr(section.sh_offset, section.sh_size);
    std::vector<typename Elf::Sym> symbols(bytes.size() / sizeof(typename Elf::Sym));
    llvm::copy(bytes.take_front(std::span(symbols).size_bytes()),
               reinterpret_cast<char *>(symbols.data()));
    for (auto &symbol : symbols) {
      if (const unsigned home = symbol.st_shndx; home < originalSections.size())
        symbol.st_value += sections[home].sh_addr - originalSections[home].sh_addr;
      renumber(symbol.st_shndx);
    }
    overwrite<typename Elf::Sym>(symbols.empty() ? 0 : std::uint64_t{section.sh_offset}, symbols);
  }
  renumber(header.e_shstrndx);
  sections = std::move(sorted);
}

/// What is not loaded comes after all that is new, so that `sstrip` can still cut it off.
template <class Elf> Bytes Extender<Elf>::write() {
  llvm::StringRef rest = file.substr(loadedSize);
  if (!sections.empty()) {
    if (header.e_shoff + (originalSections.size() * sizeof(Section)) == file.size())
      rest = file.slice(loadedSize, header.e_shoff);
    const std::uint64_t namesOffset = front.size();
    append(llvm::arrayRefFromStringRef(names));
    pad(blockAlignment);
    header.e_shoff = front.size();
    header.e_shnum = sections.size();
    front.resize(front.size() + (sections.size() * sizeof(Section)));
    front.resize(llvm::alignTo(front.size(), blockAlignment, loadedSize));
    for (Section &section : llvm::MutableArrayRef(sections).take_front(originalSections.size()))
      if ((section.sh_flags & SHF_ALLOC) == 0 && section.sh_offset >= loadedSize)
        section.sh_offset += front.size() - loadedSize;
    sections[header.e_shstrndx].sh_offset = namesOffset;
    sections[header.e_shstrndx].sh_size = names.size();
  }
  for (Segment &segment : segments)
    if (segment.p_memsz == 0 && segment.p_filesz != 0 && segment.p_offset >= loadedSize)
      segment.p_offset += front.size() - loadedSize;
  append(llvm::arrayRefFromStringRef(rest));
  if (!sections.empty()) {
    sortSections();
    overwrite<Section>(header.e_shoff, sections);
  }
  header.e_phnum = segments.size();
  overwrite<typename Elf::Ehdr>(0, header);
  overwrite<Segment>(header.e_phoff, segments);
  overwrite<DynamicEntry>(dynamic.empty() ? 0 : dynamicOffset, dynamic);
  return std::move(front);
}

} // namespace

llvm::Expected<Bytes> extendElf(llvm::StringRef file, const ElfExtension &extension) {
  using namespace llvm::object;
  const auto [width, order] = getElfArchType(file);
  if (width == ELFCLASS64)
    return order == ELFDATA2MSB ? Extender<ELF64BE>(file, extension).run()
                                : Extender<ELF64LE>(file, extension).run();
  return order == ELFDATA2MSB ? Extender<ELF32BE>(file, extension).run()
                              : Extender<ELF32LE>(file, extension).run();
}

} // namespace clew
