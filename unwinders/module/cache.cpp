#include "unwinders/module/cache.h"

#include "disasm/support/text.h"
#include "unwinders/module/cache_folder.h"

#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/xxhash.h>

#include <cstring>

namespace clew {
namespace {

namespace fs = llvm::sys::fs;

// An entry is its contents, its PlanSummary, and a checksum. ELF readers ignore the last two.
using Checksum = std::uint64_t;
constexpr std::size_t trailerSize = sizeof(PlanSummary) + sizeof(Checksum);
constexpr std::size_t keySize = 16;

/// Includes the key, so that an entry under another's name counts as damaged.
Checksum checksumOf(llvm::StringRef key, llvm::StringRef contents) {
  return llvm::xxh3_64bits(key) ^ llvm::xxh3_64bits(contents);
}

template <class Value> void appendRaw(Bytes &bytes, const Value &value) {
  llvm::append_range(bytes, std::bit_cast<std::array<std::uint8_t, sizeof value>>(value));
}

template <class Value> Value readRaw(llvm::StringRef bytes) {
  Value value{};
  std::memcpy(&value, bytes.bytes_begin(), sizeof value);
  return value;
}

std::optional<CacheEntry> readEntry(const CacheFolder &folder, llvm::StringRef key) {
  if (!folder.isTrusted(key))
    return std::nullopt;
  const std::string path = folder.pathOf(key);
  const auto file = llvm::MemoryBuffer::getFile(path);
  if (!file || (*file)->getBufferSize() < trailerSize)
    return std::nullopt;
  const llvm::StringRef bytes = (*file)->getBuffer();
  if (readRaw<Checksum>(bytes.take_back(sizeof(Checksum))) !=
      checksumOf(key, bytes.drop_back(sizeof(Checksum))))
    return std::nullopt;
  folder.markUsed(key);
  return CacheEntry{path, readRaw<PlanSummary>(bytes.take_back(trailerSize))};
}

} // namespace

std::string Cache::defaultDirectory() {
  llvm::SmallString<128> path(llvm::sys::Process::GetEnv("CLEW_CACHE_DIR").value_or(""));
  if (path.empty()) {
    // The XDG specification says to ignore a value that is empty or relative.
    if (!llvm::sys::path::cache_directory(path) || !llvm::sys::path::is_absolute(path)) {
      if (!llvm::sys::path::home_directory(path))
        return {};
      llvm::sys::path::append(path, ".cache");
    }
    llvm::sys::path::append(path, "clew");
  }
  return fs::make_absolute(path) ? std::string() : path.str().str();
}

Cache &Cache::shared() {
  static Cache cache(defaultDirectory());
  return cache;
}

std::string Cache::keyOfContents(llvm::ArrayRef<std::uint8_t> contents) {
  return llvm::toHex(llvm::BLAKE3::hash<keySize>(contents), /*LowerCase=*/true);
}

Cache::~Cache() {
  if (!temporaryDirectory.empty())
    std::ignore = fs::remove_directories(temporaryDirectory);
}

std::optional<CacheEntry> Cache::find(llvm::StringRef key) const {
  if (std::optional<CacheEntry> found = readEntry(CacheFolder(directory), key))
    return found;
  const std::scoped_lock lock(mutex);
  return readEntry(CacheFolder(temporaryDirectory), key);
}

llvm::Expected<CacheEntry> Cache::store(llvm::StringRef key, Bytes contents,
                                        const PlanSummary &summary) {
  appendRaw(contents, summary);
  appendRaw(contents, checksumOf(key, llvm::toStringRef(contents)));
  const llvm::StringRef entry = llvm::toStringRef(contents);
  if (const CacheFolder folder(directory); !llvm::errorToBool(folder.write(key, entry))) {
    folder.pruneAround(key);
    return CacheEntry{folder.pathOf(key), summary};
  }

  const std::scoped_lock lock(mutex);
  const auto cannotWrite = [&](const std::string &cause) {
    return makeError("cannot write to " + printable(directory) +
                     " or to a temporary directory: " + cause);
  };
  if (temporaryDirectory.empty()) {
    llvm::SmallString<128> path;
    if (const std::error_code failure = fs::createUniqueDirectory("clew", path))
      return cannotWrite(failure.message());
    temporaryDirectory = path.str();
    if (const std::error_code failure = fs::setPermissions(path, fs::owner_all))
      return cannotWrite(failure.message());
  }
  const CacheFolder temporary(temporaryDirectory);
  if (llvm::Error error = temporary.write(key, entry))
    return cannotWrite(llvm::toString(std::move(error)));
  return CacheEntry{temporary.pathOf(key), summary};
}

} // namespace clew
