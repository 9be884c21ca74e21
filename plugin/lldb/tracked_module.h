// One of LLDB's modules, and whether it has a companion: when it should, and how it gets one.
#pragma once

#include "plugin/lldb/module_facts.h"
#include "plugin/lldb/scratch_folder.h"
#include "unwinders/cache/companion_cache.h"

#include <llvm/Support/Chrono.h>

namespace clew {

class TrackedModule {
public:
  explicit TrackedModule(const lldb::SBModule &module);

  /// Whether to attach a companion without waiting for a stack to pass through a gap in the CFI.
  bool isWorthAttachingEarly(lldb::SBTarget target) const;
  bool hasCompilerCfiAt(Address address);
  /// The share of the code that the compiler's CFI covers, from 0 to 1.
  double compilerShare();
  bool hasFile() const;
  /// Whether it has neither a file to analyse, nor anything in LLDB that helps to unwind it.
  bool isOnlyInMemory() const;
  /// Whether the file has been written since LLDB's module was first seen.
  bool isRebuilt() const;
  /// Whether the user has given the module a symbol file in place of its companion.
  bool hasLostCompanion() const;

  /// Whether attaching now would cost the user thread-local variables that LLDB can read.
  bool wouldLoseThreadLocals(lldb::SBTarget target) const;

  /// Fails if the file is no longer the one that LLDB loaded.
  llvm::Expected<ModuleFiles> openFiles() const;
  /// The user's separate debug file, or empty.
  std::string debugFile() const;

  /// These return what is then in the module's place in the target: itself, or a reloaded one.
  llvm::Expected<TrackedModule> attach(const lldb::SBTarget &target, CompanionCache &cache,
                                       ScratchFolder &scratch) const;
  llvm::Expected<TrackedModule> detach(const lldb::SBTarget &target) const;

  lldb::SBModule module;
  std::optional<CachedCompanion> companion;
  /// Why Clew leaves the module alone, or empty.
  std::string failure;
  /// Whether the user has been told that the companion waits for the next run.
  bool isPostponed = false;

private:
  /// Whether LLDB holds on to something that a new symbol file would not replace.
  bool needsReload() const;
  llvm::ArrayRef<AddressRange> compilerCoverage();

  std::string path;
  llvm::sys::TimePoint<> modified;
  SectionSizes sizes;
  /// What debugFile() was before the companion took its place.
  std::string displacedDebugFile;
  std::optional<std::vector<AddressRange>> coverage;
};

} // namespace clew
