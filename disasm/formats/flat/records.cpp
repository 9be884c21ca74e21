#include "disasm/formats/flat/records.h"

#include "disasm/support/text.h"

#include <llvm/Support/Endian.h>

#include <numeric>

namespace clew {
namespace {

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

llvm::Error inPart(llvm::StringRef part, unsigned number, const llvm::Twine &cause) {
  return makeError(part + " " + llvm::Twine(number) + ": " + cause);
}

/// `part` is what a record's `line` counts.
llvm::Expected<FlatImage> join(std::vector<Record> records, llvm::StringRef part) {
  std::ranges::stable_sort(records, {}, &Record::start);
  FlatImage image;
  for (const Record &record : records) {
    const bool isApart =
        image.empty() || image.rbegin()->first + image.rbegin()->second.size() < record.start;
    auto &[start, bytes] = isApart ? *image.try_emplace(record.start).first : *image.rbegin();
    const llvm::StringRef known =
        llvm::toStringRef(bytes).substr(record.start - start, record.bytes.size());
    if (!record.bytes.starts_with(std::string_view(known)))
      return inPart(part, record.line, "another record has other data for " + hex(record.start));
    llvm::append_range(bytes, llvm::StringRef(record.bytes).drop_front(known.size()));
  }
  return image;
}

bool isIntelHex(llvm::StringRef file) {
  constexpr unsigned shortestRecord = 10;
  file = withoutLeadIn(file).ltrim();
  return file.consume_front(":") && file.take_while(llvm::isHexDigit).size() >= shortestRecord;
}

llvm::Expected<FlatImage> readIntelHex(llvm::StringRef file) {
  // A record is its length, a 16-bit offset, its type, the data and a checksum.
  constexpr unsigned overhead = 5;
  constexpr llvm::StringRef part = "Intel HEX line";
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
      return inPart(part, number, "it is not a record");
    const llvm::ArrayRef<std::uint8_t> bytes = llvm::arrayRefFromStringRef(text);
    if (bytes.size() < overhead || bytes.size() != bytes[0] + overhead)
      return inPart(part, number, "the record is not as long as it says");
    if (std::accumulate(bytes.begin(), bytes.end(), 0U) % 256 != 0)
      return inPart(part, number, "the checksum is wrong");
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
      return inPart(part, number, "the record is of an unknown type");
  }
  if (!hasEnded)
    return makeError("the Intel HEX file is truncated: it has no end record");
  return join(std::move(records), part);
}

bool isSRecords(llvm::StringRef file) {
  constexpr unsigned shortestRecord = 9;
  file = withoutLeadIn(file).ltrim();
  return file.consume_front("S") && file.take_while(llvm::isHexDigit).size() >= shortestRecord;
}

/// A record is its type, its length, an address, the data and a checksum.
llvm::Expected<FlatImage> readSRecords(llvm::StringRef file) {
  constexpr llvm::StringRef part = "S-record line";
  std::vector<Record> records;
  unsigned number = 0;
  for (llvm::StringRef line : llvm::split(withoutLeadIn(file), file.contains('\n') ? '\n' : '\r')) {
    ++number;
    line = line.trim(" \t\r\x1a");
    if (line.empty())
      continue;
    std::string text;
    if (!line.consume_front("S") || line.size() % 2 != 1 ||
        !llvm::tryGetFromHex(line.drop_front(), text))
      return inPart(part, number, "it is not a record");
    const llvm::ArrayRef<std::uint8_t> bytes = llvm::arrayRefFromStringRef(text);
    const unsigned addressSize = line[0] >= '1' && line[0] <= '3' ? line[0] - '0' + 1 : 0;
    if (bytes.size() < addressSize + 2 || bytes.size() != bytes[0] + 1U)
      return inPart(part, number, "the record is not as long as it says");
    if (std::accumulate(bytes.begin(), bytes.end(), 1U) % 256 != 0)
      return inPart(part, number, "the checksum is wrong");
    Address start = 0;
    for (const std::uint8_t byte : bytes.slice(1, addressSize))
      start = start << 8 | byte;
    if (const std::size_t size = bytes.size() - addressSize - 2; addressSize != 0 && size != 0)
      records.push_back({start, text.substr(1 + addressSize, size), number});
  }
  return join(std::move(records), part);
}

constexpr llvm::StringRef uf2Magic = "UF2\nWQ]\x9e";

llvm::Expected<RecordedImage> readUf2(llvm::StringRef file) {
  constexpr llvm::StringRef part = "UF2 block";
  constexpr std::size_t blockSize = 512;
  constexpr std::size_t headerSize = 32;
  constexpr std::uint32_t notForFlash = 0x1001;
  constexpr std::uint32_t hasFamily = 0x2000;
  // The RP2350's tools add a block of this family, far from the program, to avoid an erratum.
  constexpr std::uint32_t absolute = 0xe48bff57;
  // RP2350, ESP32-C2, -C3, -C6, -H2 and -P4, GD32VF103 and CH32V.
  constexpr std::array<std::uint32_t, 8> riscV{0xe48bff5a, 0x2b88d29c, 0xd42ba06c, 0x540ddf62,
                                               0x332726f6, 0x3d308e94, 0x9af03e33, 0x699b62ec};
  if (file.size() % blockSize != 0)
    return makeError("the UF2 file is truncated");
  std::map<std::uint32_t, std::vector<Record>> byFamily;
  for (unsigned number = 0; !file.empty(); ++number, file = file.drop_front(blockSize)) {
    const auto word = [&](std::size_t index) {
      return llvm::support::endian::read32le(file.data() + (4 * index));
    };
    if (!file.starts_with(uf2Magic) || word(4) > blockSize - headerSize - 4)
      return inPart(part, number, "it is damaged");
    if ((word(2) & notForFlash) == 0 && word(4) != 0)
      byFamily[(word(2) & hasFamily) != 0 ? word(7) : 0].push_back(
          {word(3), file.substr(headerSize, word(4)).str(), number});
  }
  if (byFamily.size() > 1)
    byFamily.erase(absolute);
  if (byFamily.size() != 1)
    return makeError("the UF2 file holds images for " + llvm::Twine(byFamily.size()) +
                     " kinds of chip; give a file with one");
  auto &[family, records] = *byFamily.begin();
  auto image = join(std::move(records), part);
  if (!image)
    return image.takeError();
  return RecordedImage{std::move(*image), llvm::is_contained(riscV, family) ? "riscv32" : ""};
}

} // namespace

llvm::StringRef kindOfRecords(llvm::StringRef file) {
  if (file.starts_with(uf2Magic))
    return "a UF2";
  if (isIntelHex(file))
    return "an Intel HEX";
  return isSRecords(file) ? "an S-record" : "";
}

llvm::Expected<RecordedImage> readRecords(llvm::StringRef file) {
  if (file.starts_with(uf2Magic))
    return readUf2(file);
  auto image = isIntelHex(file) ? readIntelHex(file) : readSRecords(file);
  if (!image)
    return image.takeError();
  return RecordedImage{std::move(*image)};
}

} // namespace clew
