// The cache as files in a folder: which are Clew's, who may write them, and how many are kept.
#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Chrono.h>
#include <llvm/Support/Error.h>

#include <vector>

namespace clew {

struct CacheLimits {
  std::uint64_t bytes = std::uint64_t{1} << 30;
  /// Bounds the time that pruning takes.
  std::size_t entries = 2000;
};

struct CacheFile {
  std::string path;
  std::uint64_t size = 0;
  llvm::sys::TimePoint<> lastUse;
  /// Still being written, or left by a writer that was killed.
  bool isPartial = false;
};

class CacheFolder {
public:
  explicit CacheFolder(llvm::StringRef directory) : directory(directory) {}

  /// A key is 32 hexadecimal digits, and perhaps a dash and a word.
  std::string pathOf(llvm::StringRef key) const;
  /// Says why entries cannot be kept here. A folder that is yet to be made can pass.
  llvm::Error checkWritable() const;
  /// Makes it if it is missing, and fails unless it is private.
  llvm::Error create() const;

  /// Whether the entry exists, and nobody else could have written it or could swap it.
  bool isTrusted(llvm::StringRef key) const;
  void markUsed(llvm::StringRef key) const;
  /// Readers see the old entry or the new, and whoever has the old one open keeps it.
  llvm::Error write(llvm::StringRef key, llvm::StringRef contents) const;

  /// Clew's own files, most recently used first. The user may keep others in the same folder.
  llvm::Expected<std::vector<CacheFile>> list() const;
  /// Removes the least recently used entries that are over the limits, but never that of `key`.
  void pruneAround(llvm::StringRef key, CacheLimits limits = {}) const;

private:
  std::string directory;
};

} // namespace clew
