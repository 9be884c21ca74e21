#include "unwinders/output/gdb_companion.h"

#include "disasm/microcontroller.h"
#include "disasm/text.h"
#include "unwinders/output/companion_symbols.h"

#include <llvm/ADT/StringSet.h>

namespace clew {
namespace {

using namespace llvm::ELF;

/// How much earlier a placeholder starts. An odd address would mean another instruction set.
constexpr Address headStart = 2;
/// GDB lists every section at every stop, so stubs scattered more widely than this are left out.
constexpr std::size_t maxPlaceholders = 1000;
/// GDB steps through whatever is in a section of this name.
constexpr llvm::StringLiteral stubSection = ".plt";

bool overlaps(llvm::ArrayRef<AddressRange> ranges, AddressRange range) {
  const auto *next = std::ranges::upper_bound(ranges, range.start, {}, &AddressRange::end);
  return next != ranges.end() && next->start < range.end;
}

bool isMappingSymbol(const ElfSymbol &symbol) {
  return symbol.type == STT_NOTYPE && symbol.name.starts_with('$');
}

/// The module's sections that the companion takes over, in address order.
std::vector<const ElfSection *> sectionsToCover(const ModuleFiles &files,
                                                llvm::ArrayRef<AddressRange> stubs) {
  const bool isStripped = files.elf().symbols.empty() && files.dwarf().symbols.empty();
  // Nothing starts before zero. There the first file wins, which for firmware is the companion.
  const Address lowest = microcontrollerOf(files.image().architecture) ? 0 : headStart;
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
    const bool gains = section->isCode() && section->name != stubSection &&
                       (isStripped || overlaps(stubs, section->range()));
    // A placeholder that started inside a section of the module's would lose to it.
    if (gains || (!covered.empty() && section->range().end + headStart > covered.back()->address))
      covered.push_back(section);
  }
  std::ranges::reverse(covered);
  return covered;
}

std::vector<ElfSection> placeholdersFor(llvm::ArrayRef<const ElfSection *> covered,
                                        llvm::ArrayRef<AddressRange> stubs) {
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
    Address done = range.start - std::min(range.start, headStart);
    const auto *stub = std::ranges::upper_bound(stubs, range.start, {}, &AddressRange::end);
    for (; stub != stubs.end() && stub->start < range.end && result.size() < maxPlaceholders;
         ++stub) {
      if (stub->start > range.start)
        add(section->name, true, {std::exchange(done, stub->start), stub->start});
      const Address end = std::min(stub->end, range.end);
      add(stubSection, true, {std::exchange(done, end), end});
    }
    if (done < range.end)
      add(section->name, section->isCode(), {done, range.end});
  }
  return result;
}

/// GDB reads a core's code from whichever file has a section there, so ours hold the real bytes.
void fill(ElfSection &placeholder, const ElfFile &module) {
  Bytes bytes(placeholder.size);
  for (const ElfSection &section : module.sections) {
    const Address start = std::max(section.address, placeholder.address);
    const Address end =
        std::min(section.address + section.contents.size(), placeholder.range().end);
    if (section.isLoaded() && start < end)
      std::ranges::copy(section.contents.slice(start - section.address, end - start),
                        &bytes[start - placeholder.address]);
  }
  placeholder.storage = std::make_shared<const Bytes>(std::move(bytes));
  placeholder.contents = *placeholder.storage;
}

/// Gives the placeholders the symbols of the code that they cover.
///
/// A companion can outlast its module, from a `dlclose` or an `exec` to the next stop. A
/// breakpoint must not find one of the module's names in it then, and be put into other code. So
/// those names are data to GDB. Data would hide DWARF, so beside DWARF they end in a space instead.
void placeSymbols(const ModuleFiles &files, std::vector<ElfSymbol> symbols, ElfFile &companion) {
  llvm::StringSet<> ownNames;
  for (const ElfSymbol &symbol : files.symbols())
    ownNames.insert(symbol.name);
  // A firmware's companion comes before its own symbols, so data would hide those too.
  const bool wouldHide = files.dwarf().findSection(".debug_info") != nullptr ||
                         microcontrollerOf(files.image().architecture) != nullptr;
  for (ElfSymbol &symbol : symbols) {
    if (!symbol.isInSection() || symbol.name.empty() || symbol.type == STT_TLS ||
        symbol.type == STT_SECTION)
      continue;
    const auto home = std::prev(
        std::ranges::upper_bound(companion.sections, symbol.value, {}, &ElfSection::address));
    if (!home->range().contains(symbol.value))
      continue;
    symbol.section = home - companion.sections.begin();
    if (ownNames.contains(symbol.name) && !isMappingSymbol(symbol)) {
      if (wouldHide)
        symbol.name += ' ';
      else
        home->flags = SHF_ALLOC;
    }
    companion.symbols.push_back(std::move(symbol));
  }
}

/// With no section GDB would not list a file. This one starts late, so it covers nothing.
std::optional<ElfSection> anchorIn(const ElfFile &module) {
  const auto code = std::ranges::find_if(module.sections, [](const ElfSection &section) {
    return section.isCode() && section.size > headStart;
  });
  if (code == module.sections.end())
    return std::nullopt;
  ElfSection anchor{".text", SHT_PROGBITS, SHF_ALLOC, code->address + headStart, 1};
  fill(anchor, module);
  return anchor;
}

ElfFile emptyLike(const ElfFile &module) {
  ElfFile file{module.encoding, module.osAbi, module.type, module.machine, module.flags};
  file.sections.emplace_back();
  return file;
}

Bytes finish(ElfFile &companion, const Image &image, llvm::ArrayRef<FrameDescription> frames) {
  companion.setSection(".debug_frame",
                       encodeDebugFrame(image.architecture, image.isBigEndian, frames));
  return companion.write();
}

} // namespace

llvm::Expected<Bytes> writeGdbCompanion(const ModuleFiles &files, const PlanTable &plans) {
  const ElfFile &module = files.elf();
  const std::optional<ElfSection> anchor = anchorIn(module);
  if (!anchor)
    return makeError("it has no code");

  // GDB reads any number of FDEs for one symbol, and its own names for a PLT may get covered.
  std::vector<CodePiece> pieces = layOutCode(files, plans);
  for (CodePiece &piece : pieces) {
    piece.continuesSymbol = false;
    piece.hasSymbol &= module.sections[piece.section].name != stubSection;
  }
  std::vector<AddressRange> stubs(plans.thunks.size());
  std::ranges::transform(plans.thunks, stubs.begin(), &Thunk::range);

  ElfFile companion = emptyLike(module);
  companion.sections = placeholdersFor(sectionsToCover(files, stubs), stubs);
  for (ElfSection &placeholder : llvm::drop_begin(companion.sections))
    fill(placeholder, module);
  placeSymbols(files, companionSymbols(files, plans, pieces), companion);
  if (companion.sections.size() == 1)
    companion.sections.push_back(*anchor);
  return finish(companion, files.image(), describeFrames(pieces, plans));
}

ElfFile emptyGdbCompanion(const ModuleFiles &host, Address hostBias) {
  ElfFile companion = emptyLike(host.elf());
  if (const std::optional<ElfSection> anchor = anchorIn(host.elf()))
    companion.sections.emplace_back(*anchor).address += hostBias;
  return companion;
}

Bytes writeGdbPlans(const ModuleFiles &host, Address hostBias, const PlanTable &plans) {
  ElfFile companion = emptyGdbCompanion(host, hostBias);
  std::vector<CodePiece> pieces;
  pieces.reserve(plans.functions.size());
  for (const Function &function : plans.functions)
    pieces.push_back({function.range, function.mode, &function});
  return finish(companion, host.image(), describeFrames(pieces, plans));
}

} // namespace clew
