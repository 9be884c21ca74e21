// One of LLDB's modules, and whether it has a companion: when it should, and how it gets one.
#pragma once

#include "disasm/formats/elf/fingerprint.h"
#include "plugin/lldb/module_facts.h"
#include "plugin/lldb/scratch_folder.h"
#include "unwinders/writers/companions.h"

#include <llvm/Support/Chrono.h>
#include <llvm/Support/FileSystem.h>

namespace clew {

/// See patches.h.
struct Patch {
  CodeAddress inFile;
  Rule rule;
  /// The ID of the one stop for which it holds, if it does not last.
  std::optional<std::uint32_t> stop;
  /// Whether it only mends what a companion says.
  bool needsCompanion = true;
};

/// The one that suits this LLDB.
CompanionKind companionKind();

class TrackedModule {
public:
  explicit TrackedModule(const lldb::SBModule &module);

  /// Whether to attach a companion without waiting for a stack to pass through a gap in the CFI.
  bool isWorthAttachingEarly(lldb::SBTarget target) const;
  /// Whether it may be left to a BackgroundAnalysis for now.
  bool canWait(const lldb::SBTarget &target, Need need) const;
  bool hasCompilerCfiAt(Address address);
  /// The share of the code that the compiler's CFI covers, from 0 to 1.
  double compilerShare();
  bool hasFile() const;
  /// Whether it has no companion yet, and could get one.
  bool isCandidate() const { return !companion && failure.empty() && hasFile(); }
  /// Whether it has neither a file to analyse, nor anything in LLDB that helps to unwind it.
  bool isOnlyInMemory() const;
  /// Whether the file has been written since LLDB's module was first seen.
  bool isRebuilt() const;
  /// The same, if it was written in place and not replaced.
  bool isOverwritten() const;
  /// Whether the process turns out to have another build than the companion is for. Each process is
  /// looked at once.
  bool differsFromProcess(lldb::SBTarget target);
  /// Whether the user has given the module a symbol file in place of its companion.
  bool hasLostCompanion() const;

  /// Whether attaching now would cost the user thread-local variables that LLDB can read.
  bool wouldLoseThreadLocals(lldb::SBTarget target) const;

  /// Fails if the file is no longer the one that LLDB loaded.
  /// `mapped` spares opening it, if it is given.
  llvm::Expected<Module> openFiles(Access access = Access::Copy,
                                   std::optional<Module> mapped = {}) const;
  /// The same, kept mapped for the checks of each stack. Null if that fails.
  const Module *files();
  /// Whether the compiler's table is proved wrong at `address`, and LLDB still follows it.
  bool followsWrongTableAt(Address address);
  /// Adds to `restated`. Returns whether it is new there.
  bool restate(Address address);
  /// The user's separate debug file, or empty.
  std::string debugFile() const;

  /// These return what is then in the module's place in the target: itself, or a reloaded one.
  llvm::Expected<TrackedModule> attach(const lldb::SBTarget &target, ScratchFolder &scratch,
                                       std::optional<Module> mapped) const;
  llvm::Expected<TrackedModule> detach(const lldb::SBTarget &target) const;

  lldb::SBModule module;
  std::optional<CacheEntry> companion;
  /// These are in the companion from the next `attach` on.
  std::vector<Patch> patches;
  /// An address in each FDE that the companion takes the place of, beyond those of Module::plans.
  std::vector<Address> restated;
  /// Why Clew leaves the module alone, or empty.
  std::string failure;
  /// Whether the user has been told that the companion waits for the next run.
  bool isPostponed = false;
  /// Whether the process has another build, whose file Clew cannot open.
  bool isForeign = false;

private:
  llvm::Expected<CacheEntry> obtainCompanion(const Module &files, ScratchFolder &scratch) const;
  /// Whether LLDB holds on to something that a new symbol file would not replace.
  bool needsReload() const;
  bool keepsOldPlans(const lldb::SBTarget &target) const;
  bool isRestated(Address address);
  llvm::ArrayRef<AddressRange> compilerCoverage();

  std::string path;
  llvm::sys::fs::file_status firstSeen;
  SectionSizes sizes;
  bool isEmulated;
  Fingerprint fingerprint;
  std::uint32_t comparedWith = 0;
  /// What debugFile() was before the companion took its place.
  std::string displacedDebugFile;
  std::optional<std::shared_ptr<const Module>> opened;
};

} // namespace clew
