#include "unwinders/cache/companion_cache.h"

#include "disasm/text.h"
#include "unwinders/output/companion.h"
#include "unwinders/output/gdb_companion.h"

#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/xxhash.h>

#include <cstring>
#include <unistd.h>

namespace clew {
namespace {

namespace fs = llvm::sys::fs;

// An entry is the companion, its PlanSummary, and a checksum. ELF readers ignore the last two.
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

std::string entryPath(llvm::StringRef directory, llvm::StringRef key) {
  return (directory + "/" + key + ".companion").str();
}

bool isPrivateFile(llvm::StringRef path) {
  fs::file_status status;
  return !fs::status(path, status, /*follow=*/false) && fs::is_regular_file(status) &&
         status.getUser() == geteuid() &&
         (status.permissions() & (fs::group_write | fs::others_write)) == 0;
}

std::optional<CachedCompanion> readEntry(llvm::StringRef directory, llvm::StringRef key) {
  const std::string path = entryPath(directory, key);
  if (directory.empty() || !isPrivateFile(path))
    return std::nullopt;
  const auto file = llvm::MemoryBuffer::getFile(path);
  if (!file || (*file)->getBufferSize() < trailerSize)
    return std::nullopt;
  const llvm::StringRef bytes = (*file)->getBuffer();
  if (readRaw<Checksum>(bytes.take_back(sizeof(Checksum))) !=
      checksumOf(key, bytes.drop_back(sizeof(Checksum))))
    return std::nullopt;
  return CachedCompanion{path, readRaw<PlanSummary>(bytes.take_back(trailerSize))};
}

llvm::Error writeEntry(llvm::StringRef directory, llvm::StringRef key, const Bytes &entry) {
  if (const std::error_code failure =
          fs::create_directories(directory, /*IgnoreExisting=*/true, fs::owner_all))
    return llvm::errorCodeToError(failure);
  // Not TempFile, which installs signal handlers in the debugger.
  int descriptor = -1;
  llvm::SmallString<128> partial;
  if (const std::error_code failure =
          fs::createUniqueFile(entryPath(directory, key) + ".%%%%%%%%", descriptor, partial,
                               fs::OF_None, fs::owner_read | fs::owner_write))
    return llvm::errorCodeToError(failure);
  llvm::raw_fd_ostream out(descriptor, /*shouldClose=*/true);
  out << llvm::toStringRef(entry);
  out.close();
  std::error_code failure = out.error();
  out.clear_error();
  if (!failure)
    failure = fs::rename(partial, entryPath(directory, key));
  if (failure)
    std::ignore = fs::remove(partial);
  return llvm::errorCodeToError(failure);
}

} // namespace

std::string CompanionCache::defaultDirectory() {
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

std::string CompanionCache::keyOf(const ModuleFiles &files, Debugger debugger) {
  llvm::BLAKE3 hash;
  hash.update(llvm::ArrayRef(static_cast<std::uint8_t>(debugger)));
  for (const llvm::StringRef part :
       {analysisIdentity(), files.image().file->getBuffer(), files.debugFileContents()}) {
    hash.update(std::to_string(part.size()) + ":");
    hash.update(part);
  }
  return llvm::toHex(hash.final<keySize>(), /*LowerCase=*/true);
}

CompanionCache::~CompanionCache() {
  if (!temporaryDirectory.empty())
    std::ignore = fs::remove_directories(temporaryDirectory);
}

llvm::Expected<CachedCompanion> CompanionCache::obtain(const ModuleFiles &files,
                                                       Debugger debugger) {
  const std::string key = keyOf(files, debugger);
  if (std::optional<CachedCompanion> found = find(key))
    return std::move(*found);
  const PlanTable plans = files.recoverPlans();
  auto companion =
      debugger == Debugger::Gdb ? writeGdbCompanion(files, plans) : writeCompanion(files, plans);
  if (!companion)
    return companion.takeError();
  return store(key, std::move(*companion), {plans.coverage, plans.functions.size()});
}

std::optional<CachedCompanion> CompanionCache::find(llvm::StringRef key) const {
  if (std::optional<CachedCompanion> found = readEntry(directory, key))
    return found;
  return readEntry(temporaryDirectory, key);
}

llvm::Expected<CachedCompanion> CompanionCache::store(llvm::StringRef key, Bytes companion,
                                                      const PlanSummary &summary) {
  appendRaw(companion, summary);
  appendRaw(companion, checksumOf(key, llvm::toStringRef(companion)));
  if (!directory.empty() && !llvm::errorToBool(writeEntry(directory, key, companion)))
    return CachedCompanion{entryPath(directory, key), summary};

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
  if (llvm::Error error = writeEntry(temporaryDirectory, key, companion))
    return cannotWrite(llvm::toString(std::move(error)));
  return CachedCompanion{entryPath(temporaryDirectory, key), summary};
}

} // namespace clew
