#include "unwinders/cache/companion_cache.h"

#include "disasm/pe/pe_reader.h"
#include "disasm/text.h"
#include "unwinders/cache/cache_folder.h"
#include "unwinders/output/companion.h"
#include "unwinders/output/gdb_companion.h"
#include "unwinders/output/pe_companion.h"

#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/xxhash.h>

#include <cstring>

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

std::optional<CachedCompanion> readEntry(const CacheFolder &folder, llvm::StringRef key) {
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
  return CachedCompanion{path, readRaw<PlanSummary>(bytes.take_back(trailerSize))};
}

} // namespace

llvm::Expected<Bytes> writeCompanionOfKind(CompanionKind kind, const ModuleFiles &files,
                                           const PlanTable &plans) {
  switch (kind) {
  case CompanionKind::Gdb:
    return writeGdbCompanion(files, plans);
  case CompanionKind::GdbStubMarks:
    return writeGdbStubMarks(files, plans);
  case CompanionKind::GdbStubEraser:
    return writeGdbStubEraser(files, plans);
  default:
    return isPe(files.image()) ? writePeCompanion(files, plans) : writeCompanion(files, plans);
  }
}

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

std::string CompanionCache::keyOf(const ModuleFiles &files, CompanionKind kind) {
  llvm::BLAKE3 hash;
  hash.update(llvm::ArrayRef(static_cast<std::uint8_t>(kind)));
  for (const llvm::StringRef part :
       {analysisIdentity(), files.image().file->getBuffer(), files.debugFileContents()}) {
    hash.update(std::to_string(part.size()) + ":");
    hash.update(part);
  }
  // A PDB can be very large, and only its functions count.
  if (files.pdb())
    for (const Symbol &symbol : files.image().symbols)
      hash.update(hex(symbol.start.address) + hex(symbol.size) + ":" + symbol.name);
  return llvm::toHex(hash.final<keySize>(), /*LowerCase=*/true);
}

std::string CompanionCache::keyOfContents(llvm::ArrayRef<std::uint8_t> contents) {
  return llvm::toHex(llvm::BLAKE3::hash<keySize>(contents), /*LowerCase=*/true);
}

CompanionCache::~CompanionCache() {
  if (!temporaryDirectory.empty())
    std::ignore = fs::remove_directories(temporaryDirectory);
}

llvm::Expected<CachedCompanion> CompanionCache::obtain(const ModuleFiles &files,
                                                       CompanionKind kind) {
  if (kind != CompanionKind::Lldb && isPe(files.image()))
    return makeError("Windows modules are supported in LLDB only");
  const std::string key = keyOf(files, kind);
  if (std::optional<CachedCompanion> found = find(key))
    return std::move(*found);
  PlanTable plans;
  if (llvm::Error error = files.recoverPlans().moveInto(plans))
    return error;
  auto companion = writeCompanionOfKind(kind, files, plans);
  if (!companion)
    return companion.takeError();
  return store(key, std::move(*companion), {plans.coverage, plans.functions.size()});
}

std::optional<CachedCompanion> CompanionCache::find(llvm::StringRef key) const {
  if (std::optional<CachedCompanion> found = readEntry(CacheFolder(directory), key))
    return found;
  return readEntry(CacheFolder(temporaryDirectory), key);
}

llvm::Expected<CachedCompanion> CompanionCache::store(llvm::StringRef key, Bytes companion,
                                                      const PlanSummary &summary) {
  appendRaw(companion, summary);
  appendRaw(companion, checksumOf(key, llvm::toStringRef(companion)));
  const llvm::StringRef entry = llvm::toStringRef(companion);
  if (const CacheFolder folder(directory); !llvm::errorToBool(folder.write(key, entry))) {
    folder.pruneAround(key);
    return CachedCompanion{folder.pathOf(key), summary};
  }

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
  return CachedCompanion{temporary.pathOf(key), summary};
}

} // namespace clew
