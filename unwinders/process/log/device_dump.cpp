#include "unwinders/process/log/device_dump.h"

#include "disasm/support/text.h"

#include <llvm/Support/Base64.h>

namespace clew {
namespace {

using Threads = llvm::Expected<std::vector<DumpedThread>>;

bool isZephyrs(llvm::StringRef bytes) {
  return bytes.size() >= 12 && bytes.starts_with("ZE") && bytes[3] == 0;
}
bool isCrashCatchers(llvm::StringRef bytes) {
  return bytes.size() >= 4 && bytes.starts_with("cC") && bytes[3] == 0;
}

/// Its size, and then a version: 1 to 3 for the older binary form, 0x100 and up for ELF.
bool isEsps(llvm::StringRef bytes) {
  return bytes.size() >= 20 && bytes[3] == 0 && bytes.bytes_begin()[4] <= 4 &&
         bytes.bytes_begin()[5] <= 1 && (bytes[4] | bytes[5]) != 0 && bytes[7] == 0 &&
         bytes[11] == 0 && bytes[15] == 0;
}

/// What follows any time stamp or tag.
llvm::StringRef lastWordOf(llvm::StringRef line) {
  line = line.rtrim();
  return line.substr(line.find_last_of(" \t") + 1);
}

std::optional<std::string> hexBytes(llvm::StringRef word) {
  std::string bytes;
  return word.size() % 2 == 0 && llvm::tryGetFromHex(word, bytes) ? std::optional(bytes)
                                                                  : std::nullopt;
}

std::optional<std::string> base64Bytes(llvm::StringRef word) {
  std::vector<char> bytes;
  if (llvm::errorToBool(llvm::decodeBase64(word, bytes)))
    return std::nullopt;
  return std::string(bytes.begin(), bytes.end());
}

/// A signature and flags, the registers, and then each piece of memory after its two ends.
Threads readCrashCatcherDump(llvm::StringRef bytes, Dump &dump) {
  constexpr std::uint64_t wordSize = 4;
  const unsigned version = bytes.bytes_begin()[2];
  if (!dump.architecture.microcontroller)
    return makeError("CrashCatcher's dumps are of Cortex-M, and the program is for " +
                     dump.architecture.name);
  if (version != 2 && version != 3)
    return makeError("it is a CrashCatcher dump of version " + llvm::Twine(version) +
                     ", and Clew reads 2 and 3");
  const bool hasFloats = bytes.size() > 4 && (bytes[4] & 1) != 0;
  std::uint64_t at = wordSize * (2 + (version == 3 ? 20 : 18) + (hasFloats ? 33 : 0));
  if (bytes.size() < at)
    return makeError("the CrashCatcher dump is cut short before the end of its registers");
  DumpedThread thread{{.id = 1}};
  nameWords(std::string("r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 sp lr pc xpsr") +
                (version == 3 ? " msp psp" : ""),
            bytes.drop_front(8), wordSize, thread.values);
  for (const llvm::DataExtractor data(bytes, true, wordSize);
       data.isValidOffsetForDataOfSize(at, 2 * wordSize);) {
    const Address start = data.getU32(&at);
    const std::uint32_t size = data.getU32(&at) - start;
    dump.addFile(start, bytes.substr(at, size).str());
    at += size;
  }
  if (at > bytes.size())
    dump.warnings.emplace_back("the CrashCatcher dump is cut short");
  return std::vector{thread};
}

} // namespace

void nameWords(llvm::StringRef names, llvm::StringRef bytes, unsigned wordSize,
               NamedValues &values) {
  const llvm::DataExtractor data(bytes, /*IsLittleEndian=*/true, wordSize);
  std::uint64_t at = 0;
  for (const llvm::StringRef name : llvm::split(names, ' '))
    if (data.isValidOffsetForAddress(at))
      values[name.str()] = data.getAddress(&at);
}

bool isDeviceDump(llvm::StringRef bytes) {
  return isZephyrs(bytes) || isCrashCatchers(bytes) || isEsps(bytes);
}

std::vector<EncodedDump> takeDeviceDumps(Text &text) {
  std::vector<EncodedDump> dumps;
  std::optional<std::string> (*decode)(llvm::StringRef) = nullptr;
  for (unsigned number = 1; number <= text.size(); ++number) {
    std::string &line = text[number - 1];
    llvm::StringRef word = lastWordOf(line);
    // Zephyr marks each line, so other messages may come between.
    if (const llvm::StringRef marked = llvm::StringRef(line).split("#CD:").second.trim();
        !marked.empty()) {
      const std::string bytes = hexBytes(marked).value_or("");
      if (isZephyrs(bytes))
        dumps.push_back({number});
      if (!dumps.empty() && (dumps.back().bytes.empty() || isZephyrs(dumps.back().bytes)))
        dumps.back().bytes += bytes;
      line.clear();
      continue;
    }
    if (word.starts_with("63430") && isCrashCatchers(hexBytes(word).value_or(""))) {
      decode = hexBytes;
      dumps.push_back({number});
    } else if (!decode && !hexBytes(word) && isEsps(base64Bytes(word).value_or(""))) {
      decode = base64Bytes;
      dumps.push_back({number});
    }
    const std::optional<std::string> bytes = decode ? decode(word) : std::nullopt;
    if (bytes) {
      dumps.back().bytes += *bytes;
      line.clear();
    } else {
      decode = nullptr;
    }
  }
  return dumps;
}

Threads readDeviceDump(llvm::StringRef bytes, Dump &dump) {
  if (isZephyrs(bytes))
    return readZephyrDump(bytes, dump);
  return isCrashCatchers(bytes) ? readCrashCatcherDump(bytes, dump) : readEspDump(bytes, dump);
}

} // namespace clew
