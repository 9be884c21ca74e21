#include "disasm/formats/elf/elf_sections.h"

#include "disasm/image/code_extent.h"
#include "disasm/support/text.h"

#include <set>

namespace clew {
namespace {

using namespace llvm::ELF;

/// Keeps the sections well below the indices that ELF reserves.
constexpr std::size_t maxSegments = 1024;

struct Section {
  llvm::StringRef name;
  unsigned type = SHT_PROGBITS;
  AddressRange range;
  std::uint64_t entrySize = 0;
  /// The name of the section that it links to.
  llvm::StringRef link;
};

/// First come the tables that the program headers and the dynamic segment point to. What is left of
/// each segment is then code or data.
class Rebuilder {
public:
  using Segment = ElfSegment;

  Rebuilder(const ElfFile &elf, const Architecture &architecture)
      : elf(elf), image(architecture, elf.encoding.isBigEndian) {
    image.processorFlags = elf.flags;
  }

  llvm::Expected<Bytes> run(llvm::StringRef file);

private:
  llvm::Error mapSegments();
  void addSegment(const Segment &segment);
  void addFrames(Address header);
  void addDynamicTables();
  std::uint64_t countSymbols();
  void addStaticRelocations(Address start);
  void addMipsGot();
  void fill(const Segment &segment);
  AddressRange findCode(const Segment &segment, llvm::ArrayRef<AddressRange> gaps);
  Bytes write(llvm::StringRef file);

  /// Drops a section that is empty, is not in the file, or overlaps an earlier one.
  void add(llvm::StringRef name, unsigned type, Address start, std::uint64_t size,
           std::uint64_t entrySize = 0, llvm::StringRef link = "") {
    const auto overlaps = [&](const Section &other) {
      return other.range.start < start + size && start < other.range.end;
    };
    if (size != 0 && size <= image.bytesFrom(start).size() && llvm::none_of(sections, overlaps))
      sections.push_back({name, type, {start, start + size}, entrySize, link});
  }
  std::uint64_t tag(std::uint64_t key) const { return tags.contains(key) ? tags.at(key) : 0; }
  std::uint64_t read(Address address, unsigned size) const {
    return image.readInteger(address, size).value_or(0);
  }
  /// The zero-filled part of a segment counts too.
  const Segment *segmentAt(Address address) const {
    const auto found = llvm::find_if(
        loads, [&](const Segment *each) { return address - each->address < each->size; });
    return found == loads.end() ? nullptr : *found;
  }

  const ElfFile &elf;
  /// One region for each segment.
  Image image;
  const std::uint64_t word = elf.encoding.pointerSize;
  const bool isWide = word == 8;
  const std::uint64_t symbolSize = isWide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
  std::vector<const Segment *> loads;
  const std::map<std::uint64_t, std::uint64_t> tags = elf.dynamicTags();
  std::vector<Section> sections;
  /// Where the file's own headers and notes end, in memory.
  Address endOfHeaders = 0;
  AddressRange loaderWritten;
  /// Addresses that are sure to be code.
  std::vector<Address> landmarks;
};

llvm::Expected<Bytes> Rebuilder::run(llvm::StringRef file) {
  if (llvm::Error failure = mapSegments())
    return failure;
  for (const Segment &segment : elf.segments)
    addSegment(segment);
  if (tags.empty())
    addStaticRelocations(llvm::alignTo(endOfHeaders, word));
  else
    addDynamicTables();
  if (elf.machine == EM_MIPS)
    addMipsGot();
  landmarks.insert(landmarks.end(), {elf.entry, tag(DT_INIT), tag(DT_FINI)});
  for (const Segment *segment : loads)
    fill(*segment);
  return write(file);
}

llvm::Error Rebuilder::mapSegments() {
  if (elf.segments.size() > maxSegments)
    return makeError("it has more than " + llvm::Twine(maxSegments) + " segments");
  for (const Segment &segment : elf.segments) {
    if (segment.type != PT_LOAD)
      continue;
    if (segment.bytes.size() != segment.fileSize)
      return makeError("truncated or damaged ELF file: a segment runs past its end");
    const Address free = loads.empty() ? 0 : loads.back()->address + loads.back()->size;
    if (segment.address < free || segment.fileSize > segment.size ||
        segment.size > llvm::maxUIntN(8 * word) - segment.address)
      return makeError("damaged ELF file: its segments overlap or are out of order");
    loads.push_back(&segment);
    image.regions.push_back({.start = segment.address,
                             .bytes = llvm::arrayRefFromStringRef(segment.bytes),
                             .isCode = segment.isCode()});
    if (segment.fileOffset == 0 && segment.fileSize != 0)
      endOfHeaders = segment.address + elf.endOfHeaders;
  }
  if (loads.empty())
    return makeError("it has neither section headers nor segments to load");
  return llvm::Error::success();
}

void Rebuilder::addSegment(const Segment &segment) {
  const auto whole = [&](llvm::StringRef name, unsigned type) {
    add(name, type, segment.address, segment.fileSize);
  };
  const unsigned machine = elf.machine;
  if (segment.type == PT_INTERP) {
    whole(".interp", SHT_PROGBITS);
  } else if (segment.type == PT_NOTE) {
    whole(".note", SHT_NOTE);
  } else if (segment.type == PT_GNU_RELRO) {
    loaderWritten = {segment.address, segment.address + segment.size};
  } else if (segment.type == PT_GNU_EH_FRAME) {
    whole(".eh_frame_hdr", SHT_PROGBITS);
    addFrames(segment.address);
  } else if (segment.type == PT_ARM_EXIDX && machine == EM_ARM) {
    add(".ARM.exidx", SHT_ARM_EXIDX, segment.address, segment.fileSize, 0, ".text");
  } else if (segment.type == PT_MIPS_ABIFLAGS && machine == EM_MIPS) {
    whole(".MIPS.abiflags", SHT_MIPS_ABIFLAGS);
  } else if (segment.type == PT_MIPS_REGINFO && machine == EM_MIPS) {
    whole(".reginfo", SHT_MIPS_REGINFO);
  } else if (segment.type == PT_DYNAMIC) {
    add(".dynamic", SHT_DYNAMIC, segment.address, segment.fileSize & -(2 * word), 2 * word,
        ".dynstr");
  }
  if (segment.type == PT_NOTE && segment.address < endOfHeaders + 256)
    endOfHeaders = std::max<Address>(endOfHeaders, segment.address + segment.fileSize);
}

/// The header says where the table starts. Each record gives its length, and zero ends them.
void Rebuilder::addFrames(Address header) {
  constexpr unsigned relativeWord = 0x1b;
  if (read(header, 1) != 1 || read(header + 1, 1) != relativeWord)
    return;
  const Address start = header + 4 + llvm::SignExtend64<32>(read(header + 4, 4));
  Address end = start;
  // A file without the zero runs on into what is no record: an FDE points back to a CIE.
  while (read(end, 4) != 0 && read(end, 4) + 4 <= image.bytesFrom(end).size() &&
         read(end + 4, 4) <= end + 4 - start)
    end += read(end, 4) + 4;
  add(".eh_frame", SHT_PROGBITS, start, end - start + (image.readInteger(end, 4) == 0 ? 4 : 0));
}

/// Only the hash tables tell how many there are.
std::uint64_t Rebuilder::countSymbols() {
  if (elf.machine == EM_MIPS)
    return tag(DT_MIPS_SYMTABNO);
  if (tag(DT_HASH) != 0)
    return read(tag(DT_HASH) + 4, 4);
  const Address table = tag(DT_GNU_HASH);
  const Address buckets = table + 16 + read(table + 8, 4) * word;
  const Address chains = buckets + 4 * std::min(read(table, 4), image.bytesFrom(table).size());
  const std::uint64_t firstHashed = read(table + 4, 4);
  std::uint64_t last = 0;
  for (Address at = buckets; at < chains; at += 4)
    last = std::max(last, read(at, 4));
  // An empty table says nothing of the undefined symbols. They have a name, and no section or size.
  if (last == 0 || last < firstHashed) {
    std::uint64_t count = 1;
    for (Address at = tag(DT_SYMTAB) + symbolSize;
         read(at, 4) != 0 && read(at, 4) < tag(DT_STRSZ) && read(at + (2 * word), word) == 0 &&
         read(at + (isWide ? offsetof(Elf64_Sym, st_shndx) : offsetof(Elf32_Sym, st_shndx)), 2) ==
             SHN_UNDEF;
         at += symbolSize)
      ++count;
    return count;
  }
  while (image.readInteger(chains + 4 * (last - firstHashed), 4).value_or(1) % 2 == 0)
    ++last;
  return last + 1;
}

void Rebuilder::addDynamicTables() {
  add(".dynstr", SHT_STRTAB, tag(DT_STRTAB), tag(DT_STRSZ));
  add(".dynsym", SHT_DYNSYM, tag(DT_SYMTAB), countSymbols() * symbolSize, symbolSize, ".dynstr");
  if (!sections.empty() && sections.back().type == SHT_DYNSYM)
    for (Address at = tag(DT_SYMTAB); at < sections.back().range.end; at += symbolSize)
      if ((read(at + (isWide ? offsetof(Elf64_Sym, st_info) : offsetof(Elf32_Sym, st_info)), 1) &
           0xf) == STT_FUNC)
        landmarks.push_back(read(at + word, word));

  const bool hasAddends = tag(DT_PLTREL) == DT_RELA;
  const unsigned jumpSize = (hasAddends ? 3 : 2) * word;
  add(hasAddends ? ".rela.plt" : ".rel.plt", hasAddends ? SHT_RELA : SHT_REL, tag(DT_JMPREL),
      tag(DT_PLTRELSZ), jumpSize, ".dynsym");
  // Some linkers count the PLT's relocations among the others as well.
  const auto sizeOf = [&](unsigned start, unsigned size) {
    return std::min(tag(size), tag(DT_JMPREL) - tag(start));
  };
  add(".rela.dyn", SHT_RELA, tag(DT_RELA), sizeOf(DT_RELA, DT_RELASZ), 3 * word, ".dynsym");
  add(".rel.dyn", SHT_REL, tag(DT_REL), sizeOf(DT_REL, DT_RELSZ), 2 * word, ".dynsym");
  add(".relr.dyn", SHT_RELR, tag(DT_RELR), tag(DT_RELRSZ), word);
  add(".preinit_array", SHT_PREINIT_ARRAY, tag(DT_PREINIT_ARRAY), tag(DT_PREINIT_ARRAYSZ), word);
  add(".init_array", SHT_INIT_ARRAY, tag(DT_INIT_ARRAY), tag(DT_INIT_ARRAYSZ), word);
  add(".fini_array", SHT_FINI_ARRAY, tag(DT_FINI_ARRAY), tag(DT_FINI_ARRAYSZ), word);
  if (elf.machine == EM_MIPS || tag(DT_PLTGOT) == 0)
    return;

  // The loader's own three words, and then as far as the slots that it fills in are adjacent.
  std::set<Address> slots;
  for (const Section &section : sections)
    if (section.type == SHT_REL || section.type == SHT_RELA)
      for (Address at = section.range.start; at < section.range.end; at += section.entrySize)
        slots.insert(read(at, word));
  Address end = tag(DT_PLTGOT) + 3 * word;
  while (slots.contains(end))
    end += word;
  add(".got", SHT_PROGBITS, tag(DT_PLTGOT), end - tag(DT_PLTGOT));
}

/// A static program applies its IFUNCs' relocations itself. Linkers put them after the notes.
void Rebuilder::addStaticRelocations(Address start) {
  const unsigned size = (isWide ? 3 : 2) * word;
  Address end = start;
  while (read(end + word, word) <= UINT16_MAX &&
         elf.nameOfRelocation(read(end + word, word)).ends_with("_IRELATIVE"))
    end += size;
  add(isWide ? ".rela.iplt" : ".rel.iplt", isWide ? SHT_RELA : SHT_REL, start, end - start, size);
}

void Rebuilder::addMipsGot() {
  if (!tags.empty())
    return add(".got", SHT_PROGBITS, tag(DT_PLTGOT),
               (tag(DT_MIPS_LOCAL_GOTNO) + tag(DT_MIPS_SYMTABNO) - tag(DT_MIPS_GOTSYM)) * word);
  // A static program's starts with zero, then a word with only its highest bit set, then addresses.
  const auto isAddress = [&](Address value) {
    constexpr Address page = 0x10000;
    return value == 0 || (value + page >= loads.front()->address &&
                          value <= loads.back()->address + loads.back()->size + page);
  };
  AddressRange longest;
  for (const Region &region : image.regions) {
    if (region.isCode && loads.size() > 1)
      continue;
    for (Address at = llvm::alignTo(region.start, 16); at < region.range().end; at += 16) {
      if (read(at, word) != 0 || read(at + word, word) != 1ULL << (8 * word - 1))
        continue;
      AddressRange table{at, at + 2 * word};
      for (Address next = table.end;
           next + word <= region.range().end && isAddress(read(next, word)); next += word)
        table.end = read(next, word) != 0 ? next + word : table.end;
      longest = table.size() > longest.size() ? table : longest;
      at = llvm::alignDown(table.end - 1, 16);
    }
  }
  add(".got", SHT_PROGBITS, longest.start, longest.size());
}

/// Linkers keep a segment's code together, so it is in the gaps between tables that have landmarks.
AddressRange Rebuilder::findCode(const Segment &segment, llvm::ArrayRef<AddressRange> gaps) {
  if (!segment.isCode() || gaps.empty())
    return {};
  AddressRange code{UINT64_MAX, 0};
  Address known = 0;
  for (const Address landmark : landmarks)
    for (const AddressRange &gap : gaps)
      if (landmark != 0 && gap.contains(landmark)) {
        code = {std::min(code.start, gap.start), std::max(code.end, gap.end)};
        known = std::max(known, landmark);
      }
  if (known == 0)
    code = *std::ranges::max_element(gaps, {}, &AddressRange::size);
  const bool isDataElsewhere =
      llvm::any_of(loads, [](const Segment *other) { return other->flags == PF_R; });
  if (!isDataElsewhere)
    code.end = findEndOfCode(image, code, std::max(known, code.start));
  return code;
}

void Rebuilder::fill(const Segment &segment) {
  const AddressRange whole{segment.address, segment.address + segment.fileSize};
  std::vector<AddressRange> taken{{whole.end, whole.end}};
  if (whole.contains(endOfHeaders - 1))
    taken.push_back({whole.start, endOfHeaders});
  for (const Section &section : sections)
    if (whole.contains(section.range.start))
      taken.push_back(section.range);
  std::vector<AddressRange> gaps;
  Address done = whole.start;
  for (const AddressRange &range : merged(std::move(taken))) {
    if (done < range.start)
      gaps.push_back({done, range.start});
    done = range.end;
  }

  const AddressRange code = findCode(segment, gaps);
  for (AddressRange gap : gaps) {
    const auto take = [&](llvm::StringRef name, Address end) {
      end = std::min(end, gap.end);
      sections.push_back({name, SHT_PROGBITS, {std::exchange(gap.start, end), end}});
    };
    while (gap.size() != 0) {
      if (code.contains(gap.start))
        take(".text", code.end);
      else if (!segment.isWritable())
        take(".rodata", gap.end);
      else if (loaderWritten.contains(gap.start))
        take(".data.rel.ro", loaderWritten.end);
      else
        take(".data", gap.start < loaderWritten.start ? loaderWritten.start : gap.end);
    }
  }
  if (segment.size > segment.fileSize)
    sections.push_back({".bss", SHT_NOBITS, {whole.end, segment.address + segment.size}});
}

Bytes Rebuilder::write(llvm::StringRef file) {
  std::ranges::sort(sections, {}, &Section::range);
  ElfFile result{.encoding = elf.encoding, .sections = {{}}};
  for (const Section &section : sections) {
    const Segment &segment = *segmentAt(section.range.start);
    const auto link = std::ranges::find(sections, section.link, &Section::name);
    result.sections.push_back(
        {.name = section.name.str(),
         .type = section.type,
         .flags = SHF_ALLOC | (section.name == ".text" ? SHF_EXECINSTR : 0U) |
                  (segment.isWritable() ? SHF_WRITE : 0U),
         .address = section.range.start,
         .size = section.range.size(),
         .alignment = section.type == SHT_NOTE ? 4U : 1U,
         .link =
             static_cast<std::uint32_t>(link == sections.end() ? 0 : link - sections.begin() + 1),
         .info = section.type == SHT_DYNSYM,
         .entrySize = section.entrySize,
         .fileOffset = section.range.start - segment.address + segment.fileOffset});
  }
  return result.withSectionTable(file);
}

} // namespace

llvm::Expected<Bytes> rebuildSections(llvm::StringRef file, const ElfFile &elf,
                                      const Architecture &architecture) {
  return Rebuilder(elf, architecture).run(file);
}

} // namespace clew
