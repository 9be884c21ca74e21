// Keeps plans and companions between sessions, so that a module is analysed once.
#pragma once

#include "disasm/support/byte_writer.h"
#include "unwinders/plans/plan_table.h"

#include <llvm/Support/Error.h>

#include <mutex>

namespace clew {

/// What is worth knowing of a module's plans without reading them.
struct PlanSummary {
  Coverage coverage;
  std::uint64_t recoveredFunctions = 0;

  static PlanSummary of(const PlanTable &plans) {
    return {plans.coverage, plans.functions.size() - plans.coverage.corrected};
  }
};

struct CacheEntry {
  std::string path;
  PlanSummary summary;
};

/// A hash of the sources that decide what is in an entry. It is made by the build.
llvm::StringRef analysisIdentity();

class Cache {
public:
  /// `$CLEW_CACHE_DIR`, else `clew` in the XDG cache. Empty if the user has no home.
  static std::string defaultDirectory();
  /// The one in that directory, which all of a process shares.
  static Cache &shared();
  /// For an entry that is cheap to make, and is stored only to give it a path.
  static std::string keyOfContents(llvm::ArrayRef<std::uint8_t> contents);

  explicit Cache(std::string directory) : directory(std::move(directory)) {}
  Cache(const Cache &) = delete;
  Cache &operator=(const Cache &) = delete;
  ~Cache();

  /// An entry that is damaged, or that someone else could have written, is not found.
  std::optional<CacheEntry> find(llvm::StringRef key) const;
  /// If the directory cannot be written, the entry lasts only as long as this object.
  llvm::Expected<CacheEntry> store(llvm::StringRef key, Bytes contents, const PlanSummary &summary);

private:
  std::string directory;
  mutable std::mutex mutex;
  /// Made when `directory` first fails.
  std::string temporaryDirectory;
};

} // namespace clew
