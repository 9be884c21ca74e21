// A program or library, with its debug file, and all that is known or can be proved of its code.
// Every front end asks here, so they share one analysis. Each part is read when it is first needed.
// Addresses are the file's. A Module is not thread-safe.
#pragma once

#include "disasm/formats/image_file.h"
#include "unwinders/analysis/recover.h"
#include "unwinders/analysis/thunks/binding.h"
#include "unwinders/analysis/thunks/recognizer.h"
#include "unwinders/tables/fde_index.h"
#include "unwinders/tables/function_table.h"

namespace clew {

class Pdb;
class StoredFunctions;
class Summaries;
class Workspace;

struct FoundRule {
  enum class Source : std::uint8_t { EhFrame, DebugFrame, ExceptionIndex, Pdata, Recovered };

  Source source;
  Rule rule;
  Basis basis = Basis::Given;
};

class Module {
public:
  /// `debugPath` names a separate debug file, or is empty. Errors do not name `path`.
  /// A PE file's own PDB is looked for if none is named, and `findsPdb`.
  static llvm::Expected<Module> open(llvm::StringRef path, llvm::StringRef debugPath = {},
                                     bool findsPdb = true);
  /// Much quicker, for a look at a few functions. The files are mapped, and are read whole only if
  /// plans are asked for.
  static llvm::Expected<Module> map(llvm::StringRef path, llvm::StringRef debugPath = {});
  /// For an image that was read from memory. Its plans are not cached.
  explicit Module(std::unique_ptr<ImageFile> image);
  Module(Module &&) noexcept;
  ~Module();

  // module.cpp: the files.
  /// Itself, or if it is mapped, a copy that a rebuild cannot take away during a long analysis.
  llvm::Expected<const Module &> whole() const;
  /// Frees that copy, and all that was taken from it.
  void dropCopy() { derived->copy.reset(); }
  const ImageFile &image() const { return *program; }
  const ElfFile &elf() const { return program->elf; }
  /// The file with the DWARF: the debug file if it has any, else the module.
  const ElfFile &dwarf() const;
  /// The fullest symbol table there is. Section indices are the module's.
  llvm::ArrayRef<ElfSymbol> symbols() const;
  /// Null, and empty, if there is none.
  const Pdb *pdb() const { return programPdb.get(); }
  const std::string &pdbPath() const { return foundPdbPath; }
  /// What a debugger takes for the module's UUID: its build ID, else a CRC.
  Bytes identity() const;
  /// For the cache. It differs whenever the module, its debug file or the analysis does.
  const std::string &key() const;
  /// The range of each of the compiler's entries, sorted.
  const std::vector<AddressRange> &compilerCoverage() const;

  // module_plans.cpp: the code.
  /// From this object, the cache or the analysis, whichever has them first. A failure is not kept.
  /// They correct the compiler's tables if the module isCheckedWhole.
  llvm::Expected<const PlanTable &> plans() const;
  /// Plans that are good at least for the function at `address`. Where a symbol or a table gives
  /// its bounds, no other is analysed. They last until the next call.
  llvm::Expected<const PlanTable &> plansAround(Address address) const;
  /// Runs the analysis anew.
  llvm::Expected<PlanTable> recoverPlans(RecoveryOptions options = {}) const;
  /// The function at `address`, if the file gives its bounds and it can be analysed alone.
  std::optional<AddressRange> boundsAt(Address address) const;
  /// From the best of the compiler's tables, and else from the plans.
  /// `isFdeRight` spares the check of an FDE that is known to have passed it.
  llvm::Expected<FoundRule> ruleAt(FrameAddress frame, bool isFdeRight = false) const;
  const FdeIndex &fdes() const;
  const FdeIndex::Entry *fdeAt(Address address) const { return fdes().find(address); }
  const FunctionTable::Entry *pdataAt(Address address) const;
  Mode modeAt(Address address) const;
  ThunkRecognizer &recognizer() const;
  const DynamicSymbols &dynamicSymbols() const;

  // module_audit.cpp: the checks of tables and of return addresses.
  /// Whether it is small enough to have all its tables checked with its analysis. In any other, the
  /// functions on a stack are checked one by one.
  bool isCheckedWhole() const;
  /// The FDE at `address` as one function, with any corrections. It is empty if there is none.
  const PlanTable &checkedFdeAt(Address address) const;
  /// All the FDEs that are wrong.
  llvm::Expected<const PlanTable &> wrongFdes() const;
  /// All the compiler's entries as functions with rows, corrected.
  llvm::Expected<PlanTable> compilerPlans() const;
  /// The function at `address`, by its FDE, its symbol or the analysis.
  std::optional<AddressRange> functionAround(Address address) const;
  /// As in tail_calls.h.
  const std::optional<std::vector<AddressRange>> &functionsReachedBy(CodeAddress callee) const;

private:
  /// What is worked out on demand.
  struct Derived {
    std::string key;
    std::unique_ptr<Module> copy;
    /// Those of a debug file or of MiniDebugInfo.
    std::optional<std::vector<ElfSymbol>> adoptedSymbols;
    std::optional<std::vector<AddressRange>> compilerCoverage;
    std::optional<PlanTable> plans;
    std::shared_ptr<StoredFunctions> storedFunctions;
    PlanTable plansOfOne;
    std::optional<PlanTable> plansOfEntry;
    std::optional<FdeIndex> fdes;
    std::shared_ptr<Summaries> summaries;
    std::shared_ptr<Workspace> workspace;
    std::map<Address, PlanTable> checkedFdes;
    std::optional<PlanTable> wrongFdes;
    std::map<CodeAddress, std::optional<std::vector<AddressRange>>> reached;
    std::optional<FunctionTable> pdata;
    std::optional<ThunkRecognizer> recognizer;
    std::optional<DynamicSymbols> dynamicSymbols;
  };

  static llvm::Expected<Module> open(llvm::StringRef path, llvm::StringRef debugPath, bool findsPdb,
                                     Access access);
  llvm::Error openDebugFile(llvm::StringRef path, Access access);
  llvm::Error openPdb(llvm::StringRef path, llvm::StringRef debugPath);
  void gatherSymbols();
  /// The kernel maps up to megabytes round each byte that is read.
  void releaseIfLarge() const;
  /// The row at `address`, if that is just after the entry point and has no caller.
  const Row *outermostRowAt(Address address) const;
  /// The plans, or of a large mapped module only the stored function at `address`.
  llvm::Expected<const PlanTable &> plansWith(Address address) const;
  /// Looks in the cache, but does not analyse.
  bool hasPlans() const;
  const FunctionTable &pdata() const;
  Summaries &summaries() const;
  Workspace &workspace() const;

  std::unique_ptr<llvm::MemoryBuffer> debugFile;
  std::unique_ptr<llvm::MemoryBuffer> miniDebugInfo;
  std::unique_ptr<ImageFile> program;
  ElfFile debugElf;
  /// The module's and its debug file's, if they are mapped.
  std::optional<std::pair<std::string, std::string>> mappedPaths;
  std::unique_ptr<Pdb> programPdb;
  std::string foundPdbPath;
  bool isCached = false;
  std::unique_ptr<Derived> derived = std::make_unique<Derived>();
};

} // namespace clew
