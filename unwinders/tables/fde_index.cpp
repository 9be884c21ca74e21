#include "unwinders/tables/fde_index.h"

#include "disasm/formats/elf/elf_reader.h"

#include <llvm/DebugInfo/DWARF/DWARFDataExtractor.h>
#include <llvm/DebugInfo/DWARF/DWARFDebugFrame.h>
#include <llvm/Object/Decompressor.h>
#include <llvm/Object/ObjectFile.h>

namespace clew {
namespace {

namespace dwarf = llvm::dwarf;
using llvm::object::ObjectFile;
using llvm::object::SectionRef;

/// The table up to the first record that LLVM's reader may not survive: one that is longer than the
/// table, an FDE whose CIE is outside it, or a CIE with an address size that is not the file's.
llvm::DWARFDataExtractor soundPartOf(const llvm::DWARFDataExtractor &table, bool isEhFrame) {
  constexpr unsigned firstVersionWithSize = 4;
  for (std::uint64_t start = 0; table.isValidOffset(start);) {
    std::uint64_t at = start;
    const auto [length, format] = table.getInitialLength(&at);
    if (length == 0)
      break;
    const std::uint64_t body = at;
    const unsigned idSize = isEhFrame ? 4 : dwarf::getDwarfOffsetByteSize(format);
    const std::uint64_t id = table.getUnsigned(&at, idSize);
    bool isSound = length <= table.size();
    if (id != (isEhFrame ? 0 : llvm::maxUIntN(8 * idSize))) {
      isSound &= table.isValidOffset(isEhFrame ? body - id : id);
    } else if (table.getU8(&at) >= firstVersionWithSize) {
      table.getCStrRef(&at);
      isSound &= table.getU8(&at) == table.getAddressSize();
    }
    if (!isSound)
      return {table, start};
    start = body + length;
  }
  return table;
}

llvm::Expected<llvm::StringRef> contentsOf(const SectionRef &section,
                                           llvm::SmallString<0> &storage) {
  auto contents = section.getContents();
  if (!contents || !section.isCompressed())
    return contents;
  const ObjectFile &object = *section.getObject();
  auto decompressor = llvm::object::Decompressor::create("", *contents, object.isLittleEndian(),
                                                         object.getBytesInAddress() == 8);
  if (!decompressor)
    return decompressor.takeError();
  // No real table is compressed by more; a damaged header could ask for any amount of memory.
  constexpr unsigned maxRatio = 100;
  if (decompressor->getDecompressedSize() / maxRatio > contents->size())
    return llvm::StringRef();
  if (llvm::Error failure = decompressor->resizeAndDecompress(storage))
    return failure;
  return storage.str();
}

Address startOf(const FdeIndex::Entry &entry) { return entry.range.start; }

} // namespace

struct FdeIndex::Table {
  llvm::SmallString<0> storage;
  std::optional<llvm::DWARFDebugFrame> frames;
};

FdeIndex::FdeIndex(llvm::ArrayRef<const ObjectFile *> objects) {
  for (const ObjectFile *object : objects)
    if (object)
      add(*object);
  std::ranges::stable_sort(entries, {}, [](const Entry &entry) {
    return std::pair(entry.range.start, !entry.isEhFrame);
  });
}

void FdeIndex::add(const ObjectFile &object) {
  std::vector<AddressRange> code;
  bool hasGo = false;
  for (const SectionRef &section : object.sections()) {
    if (section.isText())
      code.push_back({section.getAddress(), section.getAddress() + section.getSize()});
    hasGo |= llvm::expectedToOptional(section.getName()) == ".go.buildinfo";
  }
  code = merged(std::move(code));
  const Address mask = llvm::maxUIntN(8 * object.getBytesInAddress());
  const llvm::Triple triple = object.makeTriple();
  const Address modeBit = triple.isARM() || triple.isThumb() || triple.isMIPS();
  // A naked function's FDE is empty whatever its assembly pushes, and firmware's handlers are such.
  const bool distrustsEmpty = isFirmware(object);
  const auto isNop = [](const auto &each) { return each.Opcode == dwarf::DW_CFA_nop; };

  for (const SectionRef &section : object.sections()) {
    // A stripped PE file keeps only eight letters of a name.
    const llvm::StringRef name = object.mapDebugSectionName(
        llvm::expectedToOptional(section.getName()).value_or("").substr(1));
    if ((name != "eh_frame" && name != "debug_frame") || section.isBSS())
      continue;
    Table &kept = *tables.emplace_back(std::make_unique<Table>());
    const llvm::StringRef bytes =
        llvm::expectedToOptional(contentsOf(section, kept.storage)).value_or("");
    llvm::DWARFDebugFrame &table =
        kept.frames.emplace(object.getArch(), name == "eh_frame", section.getAddress());
    llvm::consumeError(table.parse(soundPartOf(
        llvm::DWARFDataExtractor(bytes, object.isLittleEndian(), object.getBytesInAddress()),
        name == "eh_frame")));
    for (const dwarf::FrameEntry &entry : table) {
      const auto *fde = llvm::dyn_cast<dwarf::FDE>(&entry);
      if (!fde || !fde->getLinkedCIE() || (distrustsEmpty && llvm::all_of(fde->cfis(), isNop)))
        continue;
      const Address start = fde->getInitialLocation() & mask & ~modeBit;
      const AddressRange range{start, start + fde->getAddressRange()};
      // The linker leaves the FDEs of discarded functions in `.debug_frame`, at address zero.
      if (start != 0 && range.start < range.end &&
          llvm::any_of(
              code,
              [&](AddressRange each) { return each.contains(start) && range.end <= each.end; }))
        entries.push_back({range, fde, name == "eh_frame", hasGo && name != "eh_frame"});
    }
  }
}

FdeIndex::~FdeIndex() = default;

const FdeIndex::Entry *FdeIndex::find(Address address) const {
  const auto after = std::ranges::upper_bound(entries, address, {}, startOf);
  if (after == entries.begin())
    return nullptr;
  const auto first = std::ranges::lower_bound(entries, startOf(*std::prev(after)), {}, startOf);
  return first->range.contains(address) ? &*first : nullptr;
}

} // namespace clew
