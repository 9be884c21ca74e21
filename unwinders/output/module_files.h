// A module together with what a debugger already knows of it, all of which a companion must keep.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/output/elf_file.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

class Pdb;

/// The code that the compiler's CFI covers, in a module or its debug file. Sorted. This is much
/// quicker than opening ModuleFiles. A file that cannot be read covers nothing.
std::vector<AddressRange> surveyCompilerCoverage(llvm::StringRef path, llvm::StringRef debugPath);

class ModuleFiles {
public:
  /// `debugPath` names a separate debug file, or is empty. Errors do not name `path`.
  /// A PE file's own PDB is looked for if none is named.
  static llvm::Expected<ModuleFiles> open(llvm::StringRef path, llvm::StringRef debugPath = {});
  ModuleFiles(ModuleFiles &&) noexcept;
  ~ModuleFiles();

  const Image &image() const { return *program; }
  /// For a PE file, an outline of its sections.
  const ElfFile &elf() const { return programElf; }
  /// The file with the DWARF: the debug file if it has any, else the module.
  const ElfFile &dwarf() const;
  /// The fullest symbol table there is. Section indices are the module's.
  llvm::ArrayRef<ElfSymbol> symbols() const { return ownSymbols; }
  /// The bytes of the debug file, if any.
  llvm::StringRef debugFileContents() const;

  /// Null, and empty, if there is none.
  const Pdb *pdb() const { return programPdb.get(); }
  const std::string &pdbPath() const { return foundPdbPath; }

  /// What a debugger takes for the module's UUID: its build ID, else a CRC.
  Bytes identity() const;
  llvm::Expected<PlanTable> recoverPlans() const;

private:
  ModuleFiles();

  llvm::Error openDebugFile(llvm::StringRef path);
  llvm::Error openPdb(llvm::StringRef path, llvm::StringRef debugPath);
  void gatherSymbols();
  void adoptSymbols(const ElfFile &source);

  std::unique_ptr<Image> program;
  ElfFile programElf;
  std::unique_ptr<llvm::MemoryBuffer> debugFile;
  ElfFile debugElf;
  std::vector<ElfSymbol> ownSymbols;
  std::unique_ptr<Pdb> programPdb;
  std::string foundPdbPath;
};

} // namespace clew
