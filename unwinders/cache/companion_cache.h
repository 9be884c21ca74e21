// Keeps companions between sessions, so that a module is analysed once.
#pragma once

#include "unwinders/output/module_files.h"

namespace clew {

/// What is worth knowing of a module's plans without reading them.
struct PlanSummary {
  Coverage coverage;
  std::uint64_t recoveredFunctions = 0;
};

/// Each debugger takes its companions in a form of its own. gdb_companion.h tells of GDB's three.
enum class CompanionKind : std::uint8_t { Lldb, Gdb, GdbStubMarks, GdbStubEraser };

llvm::Expected<Bytes> writeCompanionOfKind(CompanionKind kind, const ModuleFiles &files,
                                           const PlanTable &plans);

struct CachedCompanion {
  std::string path;
  PlanSummary summary;
};

/// A hash of the sources that decide what is in a companion. It is made by the build.
llvm::StringRef analysisIdentity();

class CompanionCache {
public:
  /// `$CLEW_CACHE_DIR`, else `clew` in the XDG cache. Empty if the user has no home.
  static std::string defaultDirectory();
  /// Differs whenever the module, its debug file or the analysis does.
  static std::string keyOf(const ModuleFiles &files, CompanionKind kind = CompanionKind::Lldb);
  /// For an entry that is cheap to make, and is stored only to give it a path.
  static std::string keyOfContents(llvm::ArrayRef<std::uint8_t> contents);

  explicit CompanionCache(std::string directory) : directory(std::move(directory)) {}
  CompanionCache(const CompanionCache &) = delete;
  CompanionCache &operator=(const CompanionCache &) = delete;
  ~CompanionCache();

  /// Runs the analysis unless its result is here already.
  llvm::Expected<CachedCompanion> obtain(const ModuleFiles &files,
                                         CompanionKind kind = CompanionKind::Lldb);

  /// An entry that is damaged, or that someone else could have written, is not found.
  std::optional<CachedCompanion> find(llvm::StringRef key) const;
  /// If the directory cannot be written, the entry lasts only as long as this object.
  llvm::Expected<CachedCompanion> store(llvm::StringRef key, Bytes companion,
                                        const PlanSummary &summary);

private:
  std::string directory;
  /// Made when `directory` first fails.
  std::string temporaryDirectory;
};

} // namespace clew
