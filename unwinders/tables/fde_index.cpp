#include "unwinders/tables/fde_index.h"

#include "disasm/formats/elf/elf_reader.h"

#include <llvm/DebugInfo/DWARF/DWARFDataExtractor.h>
#include <llvm/DebugInfo/DWARF/DWARFDebugFrame.h>
#include <llvm/Object/Decompressor.h>
#include <llvm/Object/ObjectFile.h>

#include <map>

namespace clew {
namespace {

namespace dwarf = llvm::dwarf;
using llvm::object::ObjectFile;
using llvm::object::SectionRef;

constexpr std::size_t maxTableSize = (1 << 29) - 1;

/// GCC leaves a frame that is counted in vector lengths by naming only the new offset, which DWARF
/// does not allow, and for which LLVM would refuse the whole FDE:
///
///     .cfi_escape 0xf, ...; addvl sp, sp, #2; .cfi_def_cfa_offset 16
void nameBaseAfterExpressions(const dwarf::CFIProgram &initial, dwarf::CFIProgram &program) {
  std::uint64_t base = 0;
  bool isExpression = false;
  const auto pass = [&](const dwarf::CFIProgram::Instruction &each) {
    if (llvm::is_contained(
            {dwarf::DW_CFA_def_cfa, dwarf::DW_CFA_def_cfa_sf, dwarf::DW_CFA_def_cfa_register},
            each.Opcode))
      base = each.Ops[0];
    isExpression |= each.Opcode == dwarf::DW_CFA_def_cfa_expression;
  };
  llvm::for_each(initial, pass);
  for (dwarf::CFIProgram::Instruction &each : program) {
    if (isExpression && each.Opcode == dwarf::DW_CFA_def_cfa_offset) {
      each.Opcode = dwarf::DW_CFA_def_cfa;
      each.Ops.insert(each.Ops.begin(), base);
    }
    pass(each);
  }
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
  struct Record {
    /// Absent if it is a CIE itself.
    std::optional<std::uint64_t> cie;
    std::uint64_t body = 0;
    std::uint64_t end = 0;
  };

  std::optional<Record> recordAt(std::uint64_t at) const;
  std::optional<Address> pointer(std::uint64_t &at, std::uint8_t encoding) const {
    return data.getEncodedPointer(&at, encoding, address + at);
  }
  /// Null if it is damaged.
  const Cie *cieAt(std::uint64_t start);
  bool parse(llvm::StringRef instructions, dwarf::CFIProgram &program) const {
    llvm::DWARFDataExtractor bytes(instructions, data.isLittleEndian(), data.getAddressSize());
    std::uint64_t at = 0;
    return !llvm::errorToBool(program.parse(bytes, &at, instructions.size()));
  }

  llvm::SmallString<0> storage;
  llvm::DWARFDataExtractor data{llvm::StringRef(), true, 0};
  Address address = 0;
  bool isEhFrame = false;
  llvm::Triple::ArchType cpu = llvm::Triple::UnknownArch;
  std::map<std::uint64_t, Cie> cies;
};

std::optional<FdeIndex::Table::Record> FdeIndex::Table::recordAt(std::uint64_t at) const {
  const auto [length, format] = data.getInitialLength(&at);
  const unsigned idSize = isEhFrame ? 4 : dwarf::getDwarfOffsetByteSize(format);
  if (length < idSize || !data.isValidOffsetForDataOfSize(at, length))
    return std::nullopt;
  const std::uint64_t start = at;
  const std::uint64_t id = data.getUnsigned(&at, idSize);
  Record record{.body = at, .end = start + length};
  if (id != (isEhFrame ? 0 : llvm::maxUIntN(8 * idSize)))
    record.cie = isEhFrame ? start - id : id;
  return record;
}

const FdeIndex::Cie *FdeIndex::Table::cieAt(std::uint64_t start) {
  constexpr unsigned firstVersionWithSize = 4;
  const auto [known, isNew] = cies.try_emplace(start, Cie{this});
  Cie &cie = known->second;
  const std::optional<Record> record = isNew ? recordAt(start) : std::nullopt;
  if (!record || record->cie)
    return cie.parsed ? &cie : nullptr;
  std::uint64_t at = record->body;
  const std::uint8_t version = data.getU8(&at);
  const llvm::StringRef augmentation = data.getCStrRef(&at);
  if (version >= firstVersionWithSize &&
      (data.getU8(&at) != data.getAddressSize() || data.getU8(&at) != 0))
    return nullptr;
  const std::uint64_t codeUnit = data.getULEB128(&at);
  const std::int64_t dataUnit = data.getSLEB128(&at);
  const std::uint64_t returnColumn = version == 1 ? data.getU8(&at) : data.getULEB128(&at);

  std::uint8_t codeEncoding = dwarf::DW_EH_PE_absptr;
  std::uint8_t dataEncoding = dwarf::DW_EH_PE_omit;
  std::optional<std::uint32_t> personalityEncoding;
  std::optional<Address> personality;
  if (augmentation.starts_with('z')) {
    const std::uint64_t size = data.getULEB128(&at);
    const std::uint64_t end = at + size;
    for (const char letter : augmentation)
      if (letter == 'R')
        codeEncoding = data.getU8(&at);
      else if (letter == 'L')
        dataEncoding = data.getU8(&at);
      else if (letter == 'P')
        personality = pointer(at, personalityEncoding.emplace(data.getU8(&at)));
    at = end;
  }
  auto parsed = std::make_shared<dwarf::CIE>(false, start, 0, version, augmentation,
                                             data.getAddressSize(), 0, codeUnit, dataUnit,
                                             returnColumn, llvm::StringRef(), codeEncoding,
                                             dataEncoding, personality, personalityEncoding, cpu);
  cie.instructions = data.getData().slice(at, record->end);
  if (at > record->end || !parse(cie.instructions, parsed->cfis()))
    return nullptr;
  cie.parsed = std::move(parsed);
  return &cie;
}

llvm::StringRef FdeIndex::Entry::instructions() const {
  std::uint64_t at = rest;
  if (cie->parsed->getAugmentationString().starts_with('z')) {
    const std::uint64_t size = cie->table->data.getULEB128(&at);
    at += size;
  }
  return cie->table->data.getData().slice(at, std::uint64_t{rest} + restSize);
}

llvm::StringRef FdeIndex::Entry::sizeField() const {
  const llvm::DWARFDataExtractor &data = cie->table->data;
  const unsigned form = cie->parsed->getFDEPointerEncoding() & 7;
  return data.getData().take_front(rest).take_back(
      form == dwarf::DW_EH_PE_absptr ? data.getAddressSize() : 1U << (form - 1));
}

Address FdeIndex::Entry::languageData() const {
  const llvm::DWARFDataExtractor &data = cie->table->data;
  const std::uint8_t encoding = cie->parsed->getLSDAPointerEncoding();
  std::uint64_t at = rest;
  if (encoding == dwarf::DW_EH_PE_omit || data.getULEB128(&at) == 0)
    return 0;
  // A null pointer is stored as zero, however others are counted.
  if (std::uint64_t ahead = at; cie->table->pointer(ahead, encoding & 0xf).value_or(0) == 0)
    return 0;
  return cie->table->pointer(at, encoding).value_or(0) & llvm::maxUIntN(8 * data.getAddressSize());
}

std::optional<dwarf::UnwindTable> FdeIndex::Entry::rows() const {
  dwarf::FDE fde(false, 0, 0, 0, 0, range.size(), cie->parsed.get(), std::nullopt, cie->table->cpu);
  if (!cie->table->parse(instructions(), fde.cfis()))
    return std::nullopt;
  nameBaseAfterExpressions(cie->parsed->cfis(), fde.cfis());
  return llvm::expectedToOptional(dwarf::createUnwindTable(&fde));
}

FdeIndex::FdeIndex(llvm::ArrayRef<const ObjectFile *> objects) {
  for (const ObjectFile *object : objects)
    if (object)
      add(*object);
  std::ranges::stable_sort(entries, {}, [](const Entry &entry) {
    return std::pair<Address, bool>(entry.range.start, !entry.isEhFrame);
  });
  // armlink shortens a function that falls into the next, and leaves its FDE as long as it was.
  Address next = ~Address{0};
  for (std::size_t i = entries.size(); i-- > 1;) {
    if (entries[i - 1].range.start != entries[i].range.start)
      next = entries[i].range.start;
    entries[i - 1].range.end = std::min(entries[i - 1].range.end, next);
  }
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
  const llvm::Triple triple(llvm::Triple::getArchTypeName(object.getArch()));
  const Address modeBit = triple.isARM() || triple.isThumb() || triple.isMIPS();
  // A naked function's FDE is empty whatever its assembly pushes, and firmware's handlers are such.
  const bool distrustsEmpty = isFirmware(object);

  for (const SectionRef &section : object.sections()) {
    // A stripped PE file keeps only eight letters of a name.
    const llvm::StringRef name = object.mapDebugSectionName(
        llvm::expectedToOptional(section.getName()).value_or("").substr(1));
    if ((name != "eh_frame" && name != "debug_frame") || section.isBSS())
      continue;
    Table &table = *tables.emplace_back(std::make_unique<Table>());
    table.data = {llvm::expectedToOptional(contentsOf(section, table.storage))
                      .value_or("")
                      .take_front(maxTableSize),
                  object.isLittleEndian(), object.getBytesInAddress()};
    table.address = section.getAddress();
    table.isEhFrame = name == "eh_frame";
    table.cpu = object.getArch();
    for (auto record = table.recordAt(0); record; record = table.recordAt(record->end)) {
      const Cie *cie = record->cie ? table.cieAt(*record->cie) : nullptr;
      if (!cie)
        continue;
      const std::uint8_t encoding = cie->parsed->getFDEPointerEncoding();
      std::uint64_t at = record->body;
      const Address pointer = table.pointer(at, encoding).value_or(0) & mask;
      const Address start = pointer & ~modeBit;
      const Address end = start + table.pointer(at, encoding & 0xf).value_or(0);
      const AddressRange *home = rangeAt(code, start);
      // The linker leaves the FDEs of discarded functions in `.debug_frame`, at address zero.
      if (start == 0 || !home || end <= start || end > home->end || at > record->end)
        continue;
      const Entry entry{{start, end},
                        cie,
                        static_cast<std::uint32_t>(at),
                        static_cast<std::uint32_t>(record->end - at),
                        pointer != start,
                        table.isEhFrame,
                        hasGo && !table.isEhFrame};
      if (!distrustsEmpty || !entry.instructions().ltrim(char{dwarf::DW_CFA_nop}).empty())
        entries.push_back(entry);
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
