#include "unwinders/process/perf_recording.h"

#include "disasm/support/text.h"

#include <llvm/Support/DataExtractor.h>

namespace clew {
namespace {

constexpr std::uint64_t pipeHeaderSize = 16;
constexpr std::size_t maxIdSize = 20;

/// The types of records, and the bits of their `misc` field.
enum PerfRecord : std::uint8_t { Mmap = 1, Mmap2 = 10, BuildId = 67 };
enum PerfFlag : std::uint16_t {
  CpuMode = 7,
  UserMode = 2,
  IsData = 1 << 13,
  HasId = 1 << 14,
  HasIdSize = 1 << 15
};

/// `type` overrules that of each record, as in the table of build IDs.
void readRecords(const llvm::DataExtractor &data, std::optional<PerfRecord> type,
                 std::map<std::string, Bytes> &modules) {
  for (std::uint64_t start = 0; data.isValidOffsetForDataOfSize(start, 8);) {
    std::uint64_t at = start;
    const std::uint32_t own = data.getU32(&at);
    const std::uint16_t flags = data.getU16(&at);
    const std::uint16_t size = data.getU16(&at);
    if (size < 8)
      return;
    const llvm::StringRef record = data.getData().substr(start, size);
    start += size;
    const auto add = [&](std::size_t nameOffset, llvm::StringRef id) {
      const llvm::StringRef name = record.substr(nameOffset).split('\0').first;
      if (!name.starts_with('/') || name.starts_with("//") || (flags & CpuMode) != UserMode)
        return;
      if (Bytes &known = modules[name.str()]; !id.empty())
        known.assign(id.bytes_begin(), id.bytes_end());
    };
    const auto byteAt = [&](std::size_t offset) {
      return offset < record.size() ? record.bytes_begin()[offset] : 0U;
    };
    if (const unsigned kind = type ? unsigned{*type} : own; kind == BuildId)
      add(36,
          record.substr(12, (flags & HasIdSize) != 0 ? std::min<std::size_t>(byteAt(32), maxIdSize)
                                                     : maxIdSize));
    else if ((kind == Mmap || kind == Mmap2) && (flags & IsData) == 0)
      add(kind == Mmap ? 40 : 72,
          kind == Mmap2 && (flags & HasId) != 0
              ? record.substr(44, std::min<std::size_t>(byteAt(40), maxIdSize))
              : "");
  }
}

} // namespace

llvm::Expected<std::map<std::string, Bytes>> readRecordedModules(llvm::StringRef recording) {
  const bool isLittleEndian = recording.starts_with("PERFILE2");
  if (!isLittleEndian && !recording.starts_with("2ELIFREP"))
    return makeError("not a recording of perf's");
  const auto wordAt = [&](std::uint64_t at) {
    return llvm::DataExtractor(recording, isLittleEndian, 8).getU64(&at);
  };
  std::map<std::string, Bytes> modules;
  if (wordAt(8) == pipeHeaderSize) {
    readRecords({recording.substr(pipeHeaderSize), isLittleEndian, 8}, std::nullopt, modules);
    return modules;
  }
  // The header has where the records are, and then a bit for each table that follows them.
  const std::uint64_t start = wordAt(40);
  const std::uint64_t size = wordAt(48);
  readRecords(
      {recording.substr(start, size != 0 ? size : llvm::StringRef::npos), isLittleEndian, 8},
      std::nullopt, modules);
  constexpr unsigned buildIdBit = 2;
  if (const std::uint64_t features = wordAt(72); size != 0 && (features >> buildIdBit & 1) != 0) {
    const std::uint64_t entry =
        start + size + (std::uint64_t{16} * std::popcount(features % (1U << buildIdBit)));
    readRecords({recording.substr(wordAt(entry), wordAt(entry + 8)), isLittleEndian, 8}, BuildId,
                modules);
  }
  return modules;
}

} // namespace clew
