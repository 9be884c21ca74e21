#include "unwinders/writers/subprograms.h"

#include "disasm/support/sandbox.h"

#include <llvm/ADT/AddressRanges.h>
#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Demangle/Demangle.h>

namespace clew {
namespace {

using namespace llvm::dwarf;

/// Whether an offset into a table of ranges can take the place of a value of this form.
bool canHoldOffset(std::uint64_t form) {
  return form == DW_FORM_data4 || form == DW_FORM_data8 || form == DW_FORM_addr;
}

/// Turns the DW_AT_high_pc of subprograms into DW_AT_ranges. Both codes take one byte.
/// The GNU assembler's is too short for that, so there the DW_AT_low_pc before it is turned.
Bytes withRangesForHighPc(Bytes abbreviations) {
  const llvm::DataExtractor data(abbreviations, /*IsLittleEndian=*/true, /*AddressSize=*/0);
  llvm::DataExtractor::Cursor cursor(0);
  while (cursor && !data.eof(cursor)) {
    if (data.getULEB128(cursor) == 0)
      continue;
    const std::uint64_t tag = data.getULEB128(cursor);
    data.skip(cursor, 1);
    for (std::uint64_t lowPc = 0; cursor;) {
      const std::uint64_t position = cursor.tell();
      const std::uint64_t attribute = data.getULEB128(cursor);
      const std::uint64_t form = data.getULEB128(cursor);
      if (attribute == 0)
        break;
      if (form == DW_FORM_implicit_const)
        data.getSLEB128(cursor);
      if (attribute == DW_AT_low_pc && form == DW_FORM_addr)
        lowPc = position;
      if (tag != DW_TAG_subprogram || attribute != DW_AT_high_pc)
        continue;
      if (canHoldOffset(form)) {
        abbreviations[position] = DW_AT_ranges;
      } else if (lowPc != 0) {
        abbreviations[lowPc] = DW_AT_ranges;
        abbreviations[position] = DW_AT_byte_size;
      }
    }
  }
  llvm::consumeError(cursor.takeError());
  return abbreviations;
}

/// The sections that are edited, uncompressed.
struct Sections {
  Bytes info, abbreviations, ranges, rangeLists;
};

class Editor {
public:
  Editor(Encoding encoding, Sections sections, AddressRange decoy)
      : info(encoding, std::move(sections.info)),
        abbreviations(encoding, withRangesForHighPc(std::move(sections.abbreviations))),
        ranges(encoding, std::move(sections.ranges)),
        rangeLists(encoding, std::move(sections.rangeLists)), decoy(decoy) {}

  /// Returns false if the DWARF is too damaged to be read.
  bool splitOwnSubprograms(const std::function<std::unique_ptr<llvm::DWARFContext>()> &read,
                           llvm::ArrayRef<CodePiece> pieces) {
    llvm::append_range(wanted, llvm::map_range(pieces, std::mem_fn(&CodePiece::range)));
    wanted = merged(std::move(wanted));
    const std::size_t table = rangeLists.beginRecord();
    rangeLists.u16(5);
    rangeLists.u8(rangeLists.encoding.pointerSize);
    rangeLists.u8(0);
    rangeLists.u32(0);
    std::optional<Message> edits =
        info.size() == 0 ? Message()
                         : Sandbox([&](Message &, Message &answer) {
                             splitUnits(*read());
                             for (const ByteWriter *section : {&info, &ranges, &rangeLists})
                               answer.add(llvm::toStringRef(section->since(0)));
                             for (const llvm::AddressRange &range : described)
                               answer.add(range.start()).add(range.end());
                           }).ask();
    if (!edits)
      return false;
    for (ByteWriter *section : {&info, &ranges, &rangeLists})
      if (!edits->atEnd()) {
        section->take();
        section->append(llvm::arrayRefFromStringRef(edits->takeText()));
      }
    while (!edits->atEnd())
      described.insert({edits->takeNumber(), edits->takeNumber()});
    rangeLists.endRecord(table);
    return true;
  }

  void addUnit(llvm::ArrayRef<CodePiece> pieces, llvm::ArrayRef<ElfSection> sections) {
    std::vector<const CodePiece *> firstPieces;
    std::vector<AddressRange> covered;
    for (llvm::ArrayRef<CodePiece> symbol : groupBySymbol(pieces)) {
      const CodePiece &first = symbol.front();
      if (described.contains(first.range.start) || (first.hasSymbol && !first.function))
        continue;
      // A subprogram would hide LLDB's names for the entries of a PLT, which it emulates well.
      if (sections[first.section].name == ".plt")
        symbol = symbol.take_front();
      firstPieces.push_back(&first);
      covered.push_back({first.range.start, symbol.back().range.end});
    }
    // Even an empty unit makes this section the larger, which is the one that LLDB keeps.

    const std::size_t unit = info.beginRecord();
    info.u16(4);
    info.u32(abbreviations.size());
    info.u8(info.encoding.pointerSize);
    declare(unitCode, DW_TAG_compile_unit, DW_CHILDREN_yes, DW_AT_name);
    declare(subprogramCode, DW_TAG_subprogram, DW_CHILDREN_no, DW_AT_name);
    abbreviations.u8(0);

    addEntry(unitCode, ownUnitName, covered);
    for (const auto [first, range] : llvm::zip(firstPieces, covered)) {
      // Given a mangled name, LLDB would show the function with no parameters.
      const std::string name = llvm::demangle(first->name());
      // At a function's first byte LLDB assumes a call, so this one starts at its second.
      if (first->isStoppedAtStart)
        addEntry(subprogramCode, name + "+1",
                 {{range.start + 1, range.end}, {range.start, range.start + 1}, decoy});
      else
        addEntry(subprogramCode, name, {range, decoy});
    }
    info.u8(0);
    info.endRecord(unit);
  }

  void store(ElfFile &companion) {
    companion.setSection(".debug_info", info.take());
    companion.setSection(".debug_abbrev", abbreviations.take());
    companion.setSection(".debug_ranges", ranges.take());
    companion.setSection(".debug_rnglists", rangeLists.take());
  }

private:
  static constexpr std::uint8_t unitCode = 1;
  static constexpr std::uint8_t subprogramCode = 2;

  void splitUnits(llvm::DWARFContext &context) {
    for (const auto &unit : context.info_section_units()) {
      if (const auto covered = llvm::expectedToOptional(unit->collectAddressRanges()))
        for (const llvm::DWARFAddressRange &range : *covered)
          if (range.valid())
            described.insert({range.LowPC, range.HighPC});
      for (const llvm::DWARFDebugInfoEntry &entry : unit->dies())
        if (entry.getTag() == DW_TAG_subprogram)
          split({unit.get(), &entry});
    }
  }

  void split(const llvm::DWARFDie &subprogram) {
    std::optional<llvm::DWARFAttribute> lowPc;
    std::optional<llvm::DWARFAttribute> place;
    for (const llvm::DWARFAttribute &attribute : subprogram.attributes()) {
      if (attribute.Attr == DW_AT_low_pc && attribute.Value.getForm() == DW_FORM_addr)
        lowPc = attribute;
      if (attribute.Attr == DW_AT_high_pc)
        place = canHoldOffset(attribute.Value.getForm()) ? attribute : lowPc;
    }
    if (!place)
      return;
    // A function that the linker dropped keeps no range.
    std::vector<AddressRange> list;
    AddressRange range;
    if (std::uint64_t section = 0; subprogram.getLowAndHighPC(range.start, range.end, section) &&
                                   range.start != 0 && range.start < range.end)
      list = {range};
    llvm::DWARFUnit &unit = *subprogram.getDwarfUnit();
    if (!list.empty() && holds(wanted, range.start)) {
      list.push_back(decoy);
      // LLDB reads no functions from a unit in assembly language.
      for (const llvm::DWARFAttribute &attribute : unit.getUnitDIE().attributes())
        if (attribute.Attr == DW_AT_language && attribute.Value.getForm() == DW_FORM_data2 &&
            attribute.Value.getRawUValue() == DW_LANG_Mips_Assembler)
          overwrite(attribute, DW_LANG_C99);
    }
    overwrite(*place, unit.getVersion() >= 5 ? addRangeList(list) : addRanges(list));
  }

  void overwrite(const llvm::DWARFAttribute &attribute, std::uint64_t value) {
    if (attribute.Offset + attribute.ByteSize <= info.size())
      info.overwrite(attribute.Offset, value, attribute.ByteSize);
  }

  std::size_t addRanges(llvm::ArrayRef<AddressRange> list) {
    const std::size_t offset = ranges.size();
    const auto pair = [&](Address first, Address second) {
      ranges.pointer(first);
      ranges.pointer(second);
    };
    // Selects a base address of zero.
    pair(~Address{0}, 0);
    for (const AddressRange &range : list)
      pair(range.start, range.end);
    pair(0, 0);
    return offset;
  }

  std::size_t addRangeList(llvm::ArrayRef<AddressRange> list) {
    const std::size_t offset = rangeLists.size();
    for (const AddressRange &range : list) {
      rangeLists.u8(DW_RLE_start_length);
      rangeLists.pointer(range.start);
      rangeLists.uleb(range.size());
    }
    rangeLists.u8(DW_RLE_end_of_list);
    return offset;
  }

  void declare(std::uint8_t code, Tag tag, std::uint8_t children, Attribute name) {
    for (const unsigned value : std::initializer_list<unsigned>{
             code, tag, children, name, DW_FORM_string, DW_AT_ranges, DW_FORM_sec_offset, 0, 0})
      abbreviations.uleb(value);
  }

  void addEntry(std::uint8_t code, llvm::StringRef name, llvm::ArrayRef<AddressRange> list) {
    info.uleb(code);
    info.string(name);
    info.u32(addRanges(list));
  }

  ByteWriter info, abbreviations, ranges, rangeLists;
  AddressRange decoy;
  std::vector<AddressRange> wanted;
  llvm::AddressRanges described;
};

/// The second range of every function. LLDB drops one that is outside the module or before its
/// code, and `disassemble` fails on one that holds no instruction. So this is a word of zeros,
/// which reads as a `nop`, from the first constant data after the code that has one.
AddressRange findDecoy(const Image &image) {
  constexpr unsigned size = 4;
  bool isPastCode = false;
  for (const Region &region : image.regions) {
    isPastCode |= region.isCode;
    if (!isPastCode || region.isCode || !region.isConstant)
      continue;
    for (Address end = llvm::alignDown(region.range().end, size); end > region.start + size;
         end -= size)
      if (image.readInteger(end - size, size) == 0)
        return {end - size, end};
  }
  const Address last = image.regions.empty() ? 0 : image.regions.back().range().end - 1;
  return {last, last};
}

} // namespace

bool lldbPrefersEmulation(const llvm::Triple &triple) {
  return triple.isMIPS() || triple.isRISCV();
}

llvm::Error addSplitSubprograms(ElfFile &companion, const Image &image,
                                llvm::ArrayRef<CodePiece> pieces) {
  Sections sections;
  Bytes addresses;
  llvm::StringMap<std::unique_ptr<llvm::MemoryBuffer>> original;
  for (const auto &[name, bytes] :
       {std::pair<llvm::StringRef, Bytes *>{".debug_info", &sections.info},
        {".debug_abbrev", &sections.abbreviations},
        {".debug_ranges", &sections.ranges},
        {".debug_rnglists", &sections.rangeLists},
        {".debug_addr", &addresses}}) {
    if (llvm::Error error = companion.uncompressed(name).moveInto(*bytes))
      return error;
    original[name.drop_front()] = llvm::MemoryBuffer::getMemBufferCopy(llvm::toStringRef(*bytes));
  }

  const auto read = [&] {
    return llvm::DWARFContext::create(original, companion.encoding.pointerSize,
                                      !companion.encoding.isBigEndian, llvm::consumeError,
                                      llvm::consumeError);
  };
  Editor editor(companion.encoding, std::move(sections), findDecoy(image));
  // Damaged DWARF is the debugger's to report, and is left as it is.
  if (!editor.splitOwnSubprograms(read, pieces))
    return llvm::Error::success();
  editor.addUnit(pieces, companion.sections);
  editor.store(companion);
  return llvm::Error::success();
}

} // namespace clew
