#include "unwinders/writers/gdb_cover.h"

#include "disasm/isa/microcontroller.h"
#include "unwinders/writers/code_layout.h"
#include "unwinders/writers/companion_symbols.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/Support/CRC.h>
#include <llvm/Support/xxhash.h>

namespace clew {
namespace {

using namespace llvm::ELF;

/// GDB lists a companion's sections at every stop, so stubs scattered more widely are left out.
constexpr std::size_t maxCoverSections = 1000;
/// Those of its debug file are not listed, but each needs an index in both files.
constexpr std::size_t maxHiddenSections = SHN_LORESERVE / 2;
constexpr Address functionAlignment = 16;
/// GDB steps through whatever is in a section of this name.
constexpr llvm::StringLiteral stubSection = ".plt";
constexpr llvm::StringLiteral debugFileSection = ".clew_debug_file";

/// In address order.
std::vector<const ElfSection *> sectionsToCover(const Module &files, const Cover &cover) {
  // Nothing starts before zero. There the first file wins, which for firmware is the companion.
  const Address lowest = files.image().architecture.microcontroller ? 0 : cover.headStart;
  std::vector<const ElfSection *> all;
  for (const ElfSection &section : files.elf().sections)
    if (section.isLoaded() && section.size != 0 && section.type != SHT_NOBITS &&
        section.address >= lowest)
      all.push_back(&section);
  std::ranges::sort(all, std::greater(), &ElfSection::address);

  std::vector<const ElfSection *> covered;
  for (const ElfSection *section : all) {
    if (!covered.empty() && section->range().end > covered.back()->address)
      continue;
    // A cover that started inside a section of the module's would lose to it.
    if ((section->isCode() && cover.isWanted(*section)) ||
        (!covered.empty() && section->range().end + cover.headStart > covered.back()->address))
      covered.push_back(section);
  }
  std::ranges::reverse(covered);
  return covered;
}

std::vector<ElfSection> layOut(llvm::ArrayRef<const ElfSection *> covered, const Cover &cover) {
  std::vector<ElfSection> result(1);
  const auto add = [&](llvm::StringRef name, bool isCode, AddressRange range) {
    ElfSection &last = result.back();
    const bool touches = last.size != 0 && last.range().end >= range.start;
    // Neighbours that are alike become one, so that neither loses its last bytes to the other.
    if (touches && last.isCode() == isCode && (last.name == stubSection) == (name == stubSection)) {
      last.size = range.end - last.address;
      if (name == ".text")
        last.name = name;
      return;
    }
    if (touches)
      last.size = range.start - last.address;
    result.push_back({name.str(), SHT_PROGBITS, SHF_ALLOC | (isCode ? SHF_EXECINSTR : 0U),
                      range.start, range.size()});
  };
  for (const ElfSection *section : covered) {
    const AddressRange range = section->range();
    llvm::StringRef name = section->name;
    if (name == stubSection || name == ".plt.sec")
      name = cover.stubs.empty() ? ".text" : stubSection;
    Address done = range.start - std::min(range.start, cover.headStart);
    auto stub = std::ranges::upper_bound(cover.stubs, range.start, {}, &AddressRange::end);
    for (; stub != cover.stubs.end() && stub->start < range.end && result.size() < maxCoverSections;
         ++stub) {
      if (stub->start > range.start)
        add(name, true, {std::exchange(done, stub->start), stub->start});
      const Address end = std::min(stub->end, range.end);
      add(stubSection, true, {std::exchange(done, end), end});
    }
    if (done < range.end)
      add(name, section->isCode(), {done, range.end});
  }
  return result;
}

/// Leaves out the symbols that are in none of the file's sections.
void place(llvm::ArrayRef<ElfSymbol> symbols, ElfFile &file) {
  for (const ElfSymbol &symbol : symbols) {
    const auto home =
        std::prev(std::ranges::upper_bound(file.sections, symbol.value, {}, &ElfSection::address));
    if (home->range().contains(symbol.value))
      file.symbols.emplace_back(symbol).section = home - file.sections.begin();
  }
}

/// The copies are local, so that a name finds the module's own symbol. Of several names for an
/// address GDB shows the last by the alphabet, or the one before if only that one is global.
void makeLocal(std::vector<ElfSymbol> &symbols) {
  std::ranges::sort(symbols, {},
                    [](const ElfSymbol &symbol) { return std::tie(symbol.value, symbol.name); });
  for (std::size_t i = 1; i < symbols.size(); ++i)
    if (const ElfSymbol &before = symbols[i - 1];
        before.value == symbols[i].value && before.size == symbols[i].size &&
        before.binding != STB_LOCAL && symbols[i].binding == STB_LOCAL)
      symbols[i].name = before.name;
  for (ElfSymbol &symbol : symbols) {
    symbol.binding = STB_LOCAL;
    if (symbol.type == STT_GNU_IFUNC)
      symbol.type = STT_FUNC;
  }
}

/// Only code with DWARF stays code, since a data symbol would hide that DWARF. No breakpoint
/// resolves to data, which matters while a companion outlasts its module.
std::vector<ElfSection> splitByDwarf(llvm::ArrayRef<ElfSection> sections,
                                     llvm::ArrayRef<ElfSymbol> symbols, const Image &image) {
  const std::vector<AddressRange> described = image.codeWithLines();
  std::vector<ElfSection> parts(1);
  for (const ElfSection &section : sections.drop_front()) {
    parts.push_back({section.name, SHT_NOBITS, SHF_ALLOC, section.address, section.size});
    bool isFirst = true;
    for (; !symbols.empty() && symbols.front().value < section.range().end;
         symbols = symbols.drop_front()) {
      const Address start = image.architecture.codeAddress(symbols.front().value).address;
      if (start < section.address || symbols.front().isMappingSymbol())
        continue;
      const bool isCode = holds(described, start);
      if (!std::exchange(isFirst, false) && isCode != parts.back().isCode() &&
          start > parts.back().address && parts.size() < maxHiddenSections) {
        parts.back().size = start - parts.back().address;
        parts.push_back({section.name, SHT_NOBITS, SHF_ALLOC, start, section.range().end - start});
      }
      if (isCode)
        parts.back().flags |= SHF_EXECINSTR;
    }
  }
  return parts;
}

/// GDB moves each section of a debug file to where its namesake in the parent is. So each file gets
/// an empty twin of the other's sections, in the same order.
void addDebugFile(ElfFile hidden, ElfFile &companion) {
  const auto emptied = [](const ElfSection &section) {
    return ElfSection{section.name, SHT_NOBITS, section.flags, section.address};
  };
  const std::size_t own = companion.sections.size() - 1;
  std::vector<ElfSection> twins;
  llvm::append_range(twins, llvm::map_range(llvm::drop_begin(companion.sections), emptied));
  llvm::append_range(companion.sections,
                     llvm::map_range(llvm::drop_begin(hidden.sections), emptied));
  hidden.sections.insert(hidden.sections.begin() + 1, twins.begin(), twins.end());
  for (ElfSymbol &symbol : hidden.symbols)
    symbol.section += own;

  Bytes contents = hidden.write();
  ByteWriter link(companion.encoding);
  link.string("names-" + llvm::utohexstr(llvm::xxh3_64bits(contents), /*LowerCase=*/true));
  link.padTo(4);
  link.u32(llvm::crc32(contents));
  companion.setSection(".gnu_debuglink", link.take());
  companion.setSection(debugFileSection, std::move(contents));
}

} // namespace

void fillFrom(const ElfFile &module, ElfSection &section) {
  Bytes bytes(section.size);
  for (const ElfSection &source : module.sections) {
    const Address start = std::max(source.address, section.address);
    const Address end = std::min(source.address + source.contents.size(), section.range().end);
    if (source.isLoaded() && start < end)
      std::ranges::copy(source.contents.slice(start - source.address, end - start),
                        &bytes[start - section.address]);
  }
  section.storage = std::make_shared<const Bytes>(std::move(bytes));
  section.contents = *section.storage;
}

void addCover(const Module &files, const PlanTable &plans, const Cover &cover, ElfFile &companion) {
  const ElfFile &module = files.elf();
  const std::vector<const ElfSection *> covered = sectionsToCover(files, cover);
  if (covered.empty())
    return;
  std::vector<CodePiece> pieces = layOutCode(files, plans);
  for (CodePiece &piece : pieces) {
    // GDB's own names for the entries of a PLT get covered too.
    piece.hasSymbol &= module.sections[piece.section].name != stubSection;
    // It needs none for padding, and would spend half of its time on them.
    piece.hasSymbol |= !piece.function && piece.range.size() < functionAlignment;
  }
  companion.names = std::make_shared<llvm::BumpPtrAllocator>();
  std::vector<ElfSymbol> symbols = companionSymbols(files, plans, pieces, *companion.names);
  std::erase_if(symbols, [](const ElfSymbol &symbol) {
    return !symbol.isInSection() || symbol.name.empty() || symbol.type == STT_TLS ||
           symbol.type == STT_SECTION;
  });
  llvm::DenseSet<llvm::StringRef> ownNames;
  for (const ElfSymbol &symbol : files.symbols())
    ownNames.insert(symbol.name);
  const auto isOwn = [&](const ElfSymbol &symbol) {
    return !symbol.isMappingSymbol() &&
           (ownNames.contains(symbol.name) ||
            (symbol.name.ends_with("@plt") && !module.dynamicSymbols.empty()));
  };

  ElfFile whole = companion;
  whole.sections = layOut(covered, cover);
  place(symbols, whole);
  if (llvm::none_of(whole.symbols, isOwn)) {
    companion = std::move(whole);
    for (ElfSection &section : llvm::drop_begin(companion.sections))
      fillFrom(module, section);
    return;
  }

  ElfFile hidden = companion;
  makeLocal(whole.symbols);
  hidden.sections = splitByDwarf(whole.sections, whole.symbols, files.image());
  place(whole.symbols, hidden);
  // Clew's own names are also in sections that lose to the cover, where commands find them as code.
  if (module.symbols.empty() && files.dwarf().symbols.empty()) {
    companion.sections.resize(1);
    for (const ElfSection *section :
         llvm::make_filter_range(covered, std::mem_fn(&ElfSection::isCode)))
      fillFrom(module, companion.sections.emplace_back(
                           ElfSection{section->name, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR,
                                      section->address, section->size}));
    std::erase_if(symbols, isOwn);
    place(symbols, companion);
  }
  addDebugFile(std::move(hidden), companion);
}

std::optional<DebugFile> debugFileIn(const ElfFile &companion) {
  const ElfSection *link = companion.findSection(".gnu_debuglink");
  const ElfSection *file = companion.findSection(debugFileSection);
  if (!link || !file)
    return std::nullopt;
  return DebugFile{llvm::toStringRef(link->contents).split('\0').first,
                   llvm::toStringRef(file->contents)};
}

} // namespace clew
