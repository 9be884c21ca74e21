#include "disasm/formats/flat/flat_image.h"

#include "disasm/support/text.h"

#include <llvm/Support/Endian.h>

#include <numeric>

namespace clew {
namespace {

using namespace llvm::ELF;

/// Keeps the sections well below the indices that ELF reserves.
constexpr std::size_t maxPieces = 4096;

enum RecordType : std::uint8_t { Data, End, Segment, StartSegment, Linear, StartLinear };

struct Record {
  Address start = 0;
  std::string bytes;
  unsigned line = 0;
};

llvm::StringRef withoutLeadIn(llvm::StringRef file) {
  file.consume_front("\xef\xbb\xbf");
  return file;
}

llvm::Error inLine(unsigned line, const llvm::Twine &cause) {
  return makeError("Intel HEX line " + llvm::Twine(line) + ": " + cause);
}

llvm::Expected<FlatImage> join(std::vector<Record> records) {
  std::ranges::stable_sort(records, {}, &Record::start);
  FlatImage image;
  for (const Record &record : records) {
    const bool isApart =
        image.empty() || image.rbegin()->first + image.rbegin()->second.size() < record.start;
    auto &[start, bytes] = isApart ? *image.try_emplace(record.start).first : *image.rbegin();
    const llvm::StringRef known =
        llvm::toStringRef(bytes).substr(record.start - start, record.bytes.size());
    if (!record.bytes.starts_with(std::string_view(known)))
      return inLine(record.line, "another record has other data for " + hex(record.start));
    llvm::append_range(bytes, llvm::StringRef(record.bytes).drop_front(known.size()));
  }
  return image;
}

} // namespace

bool isIntelHex(llvm::StringRef file) {
  constexpr unsigned shortestRecord = 10;
  file = withoutLeadIn(file).ltrim();
  return file.consume_front(":") && file.take_while(llvm::isHexDigit).size() >= shortestRecord;
}

llvm::Expected<FlatImage> readIntelHex(llvm::StringRef file) {
  // A record is its length, a 16-bit offset, its type, the data and a checksum.
  constexpr unsigned overhead = 5;
  std::vector<Record> records;
  Address base = 0;
  bool hasEnded = false;
  unsigned number = 0;
  for (llvm::StringRef line : llvm::split(withoutLeadIn(file), file.contains('\n') ? '\n' : '\r')) {
    ++number;
    line = line.trim(" \t\r\x1a");
    if (line.empty())
      continue;
    std::string text;
    if (!line.consume_front(":") || line.size() % 2 != 0 || !llvm::tryGetFromHex(line, text))
      return inLine(number, "it is not a record");
    const llvm::ArrayRef<std::uint8_t> bytes = llvm::arrayRefFromStringRef(text);
    if (bytes.size() < overhead || bytes.size() != bytes[0] + overhead)
      return inLine(number, "the record is not as long as it says");
    if (std::accumulate(bytes.begin(), bytes.end(), 0U) % 256 != 0)
      return inLine(number, "the checksum is wrong");
    const std::uint8_t type = bytes[3];
    // Merged files may have an end record in the middle.
    hasEnded = type == End;
    if (type == Data && bytes[0] != 0)
      records.push_back(
          {base + llvm::support::endian::read16be(&bytes[1]), text.substr(4, bytes[0]), number});
    else if ((type == Segment || type == Linear) && bytes[0] == 2)
      base = Address{llvm::support::endian::read16be(&bytes[4])} << (type == Linear ? 16 : 4);
    else if (type == End)
      base = 0;
    else if (type != Data && type != StartSegment && type != StartLinear)
      return inLine(number, "the record is of an unknown type");
  }
  if (!hasEnded)
    return makeError("the Intel HEX file is truncated: it has no end record");
  return join(std::move(records));
}

llvm::Expected<Bytes> wrapInElf(const FlatImage &image, const NamedCpu &cpu) {
  if (image.size() > maxPieces)
    return makeError("it is in more than " + llvm::Twine(maxPieces) + " pieces");
  const unsigned word = cpu.architecture->pointerSize;
  const Address highest = llvm::maxUIntN(std::uint64_t{8} * word);
  ElfFile file{.encoding = {word, cpu.isBigEndian},
               .type = ET_EXEC,
               .machine = cpu.architecture->elfMachine,
               .flags = cpu.flags,
               .entry = highest - 1};
  file.sections.emplace_back();
  for (const auto &[start, bytes] : image) {
    if (start > highest || bytes.size() > highest - start)
      return makeError("at " + hex(start) + " it does not fit in the CPU's address space");
    const std::size_t index = file.sections.size();
    ElfSection &section = file.sections.emplace_back(ElfSection::holding(
        index == 1 ? ".text" : ".text" + std::to_string(index), SHT_PROGBITS, bytes));
    section.address = start;
    section.flags = SHF_ALLOC | SHF_EXECINSTR;
  }
  if (!cpu.attributes.empty())
    file.sections.push_back(ElfSection::holding(".ARM.attributes", SHT_ARM_ATTRIBUTES,
                                                {cpu.attributes.begin(), cpu.attributes.end()}));
  return file.write();
}

llvm::Expected<Bytes> withContents(const Bytes &companion, const ElfFile &module) {
  auto file = ElfFile::read(llvm::toStringRef(companion));
  if (!file)
    return file.takeError();
  // These are written anew.
  std::erase_if(file->sections, [](const ElfSection &section) {
    return section.type == SHT_SYMTAB || section.type == SHT_STRTAB;
  });
  for (ElfSection &section : file->sections)
    if (const ElfSection *original =
            section.isLoaded() ? module.findSection(section.name) : nullptr)
      section = *original;
  return file->write();
}

} // namespace clew
