#include "unwinders/writers/standard/standard_tables.h"

#include "disasm/formats/elf/elf_extend.h"
#include "disasm/support/text.h"
#include "unwinders/writers/standard/arm_index.h"
#include "unwinders/writers/standard/eh_frame.h"
#include "unwinders/writers/trace/elf_embed.h"

#include <llvm/DebugInfo/DWARF/DWARFDebugFrame.h>

namespace clew {
namespace {

using namespace llvm::ELF;

RuntimeFrame frameOf(const PlanTable &plans, const Function &function) {
  RuntimeFrame frame{{function.range}, function.mode};
  for (const Row &row : function.rows)
    frame.frame.steps.push_back({row.start, &plans.rules[row.rule]});
  return frame;
}

/// `_Unwind_Resume` and its kin save scratch registers, in whose slots a handler gets its
/// arguments.
bool savesScratchRegisters(const FdeIndex::Entry &own, const Architecture &abi) {
  const std::optional<llvm::dwarf::UnwindTable> rows = own.rows();
  if (!rows)
    return false;
  for (const llvm::dwarf::UnwindRow &row : *rows)
    for (const auto [reg, info] : llvm::enumerate(abi.registers))
      if (!abi.calleeSaved.contains(reg) && reg != abi.returnAddress && reg != abi.stackPointer &&
          reg != abi.globalPointer)
        if (const auto place = row.getRegisterLocations().getRegisterLocation(info.dwarfNumber);
            place && place->getDereference())
          return true;
  return false;
}

/// Rules do not say how many bytes of arguments a handler must drop, nor all that DWARF can.
bool canStandIn(const PlanTable &wrong, const Function &function, const FdeIndex::Entry &own,
                const Architecture &abi) {
  return !(abi.pushesArguments() && own.languageData() != 0) && !savesScratchRegisters(own, abi) &&
         llvm::none_of(function.rows, [&](const Row &row) {
           return wrong.rules[row.rule].unknown == Reason::Inexpressible;
         });
}

std::vector<RuntimeFrame> chooseFrames(const Module &files, const PlanTable &plans,
                                       const PlanTable &wrong) {
  std::vector<RuntimeFrame> frames;
  for (const FdeIndex::Entry &entry : files.fdes().entries) {
    if (!frames.empty() && frames.back().frame.range.start == entry.range.start)
      continue;
    const Function *better = wrong.functionAt(entry.range.start);
    frames.push_back(better && canStandIn(wrong, *better, entry, files.image().architecture)
                         ? frameOf(wrong, *better)
                         : RuntimeFrame{{entry.range}});
    frames.back().own = &entry;
  }
  const auto saysSomething = [&](const Row &row) {
    return plans.rules[row.rule].givesCaller() ||
           plans.rules[row.rule].unknown == Reason::Outermost;
  };
  for (const Function &function : plans.functions)
    if (!files.fdeAt(function.range.start) && llvm::any_of(function.rows, saysSomething))
      frames.push_back(frameOf(plans, function));
  std::ranges::sort(frames, {}, [](const RuntimeFrame &each) { return each.frame.range; });
  return frames;
}

std::vector<ElfSymbol> namesOf(const Module &files, const PlanTable &plans) {
  std::vector<ElfSymbol> symbols;
  const std::vector<ElfSection> &sections = files.elf().sections;
  for (const Function &function :
       llvm::concat<const Function>(plans.functions, plans.compilerCovered))
    if (const auto home = llvm::find_if(sections,
                                        [&](const ElfSection &each) {
                                          return each.isCode() &&
                                                 each.range().contains(function.range.start);
                                        });
        home != sections.end())
      symbols.push_back(
          {function.name, CodeAddress{function.range.start, function.mode}.withModeBit(),
           std::min(function.range.end - Address{function.mode == Mode::Compressed &&
                                                 function.range.end == home->range().end},
                    home->range().end) -
               function.range.start,
           STT_FUNC, STB_LOCAL, 0, static_cast<std::uint16_t>(home - sections.begin())});
  return symbols;
}

/// A static program registers its old `.eh_frame` by address, and that is asked first.
void disarmReplaced(const Module &files, llvm::ArrayRef<RuntimeFrame> frames, std::string &file) {
  const llvm::StringRef image = files.image().file->getBuffer();
  for (const RuntimeFrame &frame : frames)
    if (frame.own && frame.own->isEhFrame && !frame.frame.steps.empty())
      if (const llvm::StringRef field = frame.own->sizeField();
          image.begin() <= field.begin() && field.end() <= image.begin() + file.size())
        file.replace(field.begin() - image.begin(), field.size(), field.size(), '\0');
}

/// The unwinder of a static program for ARM has the two ends of its index in the GOT. Returns where
/// in the file those words are, each with whether it is the end.
std::vector<std::pair<std::size_t, bool>> findIndexPointers(const Module &files) {
  const ImageFile &image = files.image();
  const auto placesOf = [&](AddressRange range) {
    std::vector<std::pair<std::size_t, bool>> places;
    for (const Region &region : image.regions)
      if (region.role == Region::Role::OffsetTable || (image.hasRebuiltSections && !region.isCode))
        for (Address at = llvm::alignTo(region.start, 4); at + 4 <= region.range().end; at += 4)
          if (const Address word = image.wordIn(region, at);
              word == range.start || word == range.end)
            places.emplace_back(&region.bytes[at - region.start] -
                                    image.file->getBuffer().bytes_begin(),
                                word == range.end);
    return places.size() == 2 && places[0].second != places[1].second ? places : decltype(places)();
  };
  if (const ElfSegment *index = image.elf.findSegment(PT_ARM_EXIDX))
    return placesOf(index->range());
  // A tool that erases the index leaves its room.
  for (const ElfSection &section : image.elf.sections)
    if (section.isLoaded() && (section.flags & SHF_WRITE) == 0 && section.size % 8 == 0 &&
        llvm::toStringRef(section.contents).ltrim('\0').empty())
      if (auto places = placesOf(section.range()); !places.empty())
        return places;
  return {};
}

/// The section that a twin's tables go over: data if that is large enough, or else code.
unsigned hostFor(const ElfFile &elf, std::uint64_t size) {
  unsigned best = 0;
  for (const auto [index, section] : llvm::enumerate(elf.sections))
    if (section.isLoaded() && section.type == SHT_PROGBITS && (section.flags & SHF_WRITE) == 0 &&
        section.size >= size + 16 &&
        (best == 0 || (elf.sections[best].isCode() && !section.isCode())))
      best = index;
  return best;
}

} // namespace

llvm::Expected<Bytes> withStandardTables(const Module &files, llvm::StringRef file,
                                         StandardOptions options) {
  const ImageFile &image = files.image();
  if (image.isPe() || image.architecture.microcontroller ||
      !llvm::isUInt<30>(image.elf.extent().size()))
    return makeError(
        "standard tables are for Linux programs and libraries that span less than 1 GiB");
  auto plans = files.plans();
  auto wrong = plans ? files.wrongFdes() : plans.takeError();
  if (!wrong)
    return wrong.takeError();
  const bool addsNames = options.addsNames && image.elf.symbols.empty();
  // Symbols need sections, even made-up ones.
  std::string copy = (addsNames || options.isTwin ? image.file->getBuffer() : file).str();
  ElfExtension extension{.trailer = embeddedTables(file)};
  if (addsNames)
    extension.symbols = namesOf(files, *plans);
  if (const ElfSegment *index = image.elf.findSegment(PT_GNU_EH_FRAME);
      index && index->bytes.ends_with(standardTablesMark))
    return addsNames ? extendElf(copy, extension) : llvm::arrayRefFromStringRef(file).vec();

  PlanTable exported = *plans;
  exported.dropOpenDepths();
  const std::vector<RuntimeFrame> frames = chooseFrames(files, exported, *wrong);
  disarmReplaced(files, frames, copy);
  extension.headers = {{PT_GNU_EH_FRAME, ".eh_frame_hdr"}};
  const bool hasArmIndex = image.elf.machine == EM_ARM && !options.isTwin;
  PlanTable recovered;
  PlanTable compiler;
  std::vector<TableRow> rows;
  if (hasArmIndex) {
    extension.headers.emplace_back(PT_ARM_EXIDX, ".ARM.exidx");
    if (llvm::Error error = llvm::joinErrors(recoverForTable(image).moveInto(recovered),
                                             files.compilerPlans().moveInto(compiler)))
      return error;
    rows = chooseRows(image, recovered, compiler, /*keepsSignalFrames=*/true);
  }
  AddressRange armIndex;
  extension.layOut = [&](Address at) {
    std::vector<ElfSection> sections;
    const auto add = [&](llvm::StringRef name, std::uint32_t type, Bytes contents) -> ElfSection & {
      ElfSection &section =
          sections.emplace_back(ElfSection::holding(name, type, std::move(contents)));
      section.address = std::exchange(at, at + section.contents.size());
      return section;
    };
    EhFrame frame = writeEhFrame(image, frames, at);
    add(".eh_frame_hdr", SHT_PROGBITS, std::move(frame.index));
    add(".eh_frame", SHT_PROGBITS, std::move(frame.entries));
    if (hasArmIndex) {
      ArmIndex index = writeArmIndex(files, rows, recovered, at);
      if (!index.entries.empty())
        add(".ARM.extab", SHT_PROGBITS, std::move(index.entries));
      add(".ARM.exidx", SHT_ARM_EXIDX, std::move(index.index)).flags = SHF_LINK_ORDER;
      armIndex = sections.back().range();
    }
    return sections;
  };
  if (options.isTwin) {
    extension.host = hostFor(image.elf, extension.layOut(0).back().range().end);
    if (extension.host == 0)
      return makeError("it has no section that is large enough to hold its tables");
  }
  auto result = extendElf(copy, extension);
  if (result && hasArmIndex && !image.elf.findSegment(PT_INTERP))
    for (const auto &[offset, isEnd] : findIndexPointers(files))
      llvm::support::endian::write32le(&(*result)[offset], isEnd ? armIndex.end : armIndex.start);
  return result;
}

} // namespace clew
