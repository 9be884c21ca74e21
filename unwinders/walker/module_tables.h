// All that one module's files say about its code, each part read when it is first needed.
// Addresses here are the file's.
#pragma once

#include "disasm/core/snapshot.h"
#include "unwinders/cache/companion_cache.h"
#include "unwinders/plans/function_table.h"
#include "unwinders/walker/guide.h"

namespace llvm {
class DWARFContext;
} // namespace llvm

namespace clew {

struct SourceLine {
  /// Demangled. Each field is empty or zero where it is not known.
  std::string function;
  std::string file;
  unsigned line = 0;
};

struct CodePlace {
  SourceLine source;
  std::optional<Address> functionStart;
  /// The calls that were inlined there, innermost first.
  std::vector<SourceLine> inlined;
};

class ModuleTables {
public:
  static llvm::Expected<std::unique_ptr<ModuleTables>>
  open(const Snapshot &snapshot, const LoadedModule &module, CompanionCache &cache);
  ModuleTables(CompanionCache &cache, bool isProgram);
  ~ModuleTables();

  const Image &image() const { return files ? files->image() : *inMemory; }
  /// `isInCall` says that `address` is within a call that has not returned.
  Step stepAt(Address address, bool isInCall);
  CodePlace placeOf(Address address);
  /// The first reason why debug information could not be read. Empty if there has been none.
  const std::string &debugFailure() const { return firstFailure; }

private:
  const FdeIndex::Entry *fdeAt(Address address);
  const FunctionTable::Entry *pdataAt(Address address);
  const Symbol *symbolAt(Address address) const;
  const PlanTable &plans();
  AddressRange exceptionIndex() const;
  void noteFailure(const std::string &cause);
  void addSourceLines(Address address, CodePlace &place);
  void addDwarfLines(Address address, CodePlace &place);

  CompanionCache &cache;
  const bool isProgram;
  std::unique_ptr<ModuleFiles> files;
  std::unique_ptr<Image> inMemory;
  std::optional<FdeIndex> ownFdes;
  std::optional<FdeIndex> debugFdes;
  std::optional<FunctionTable> pdata;
  std::optional<PlanTable> recovered;
  /// Why `recovered` is empty, if it is.
  std::string analysisFailure;
  std::unique_ptr<llvm::DWARFContext> dwarf;
  bool hasDwarfCrashed = false;
  std::string firstFailure;
};

} // namespace clew
