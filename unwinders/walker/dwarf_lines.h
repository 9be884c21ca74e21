// Source lines and inlined calls from DWARF. LLVM's own lookup knows neither the files that dwz
// shares between modules, nor that a linker leaves discarded functions at address zero, where
// firmware has real ones.
#pragma once

#include "disasm/support/address.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>

namespace clew {

struct SourceLine {
  /// Demangled. Each field is empty or zero where it is not known.
  std::string function;
  std::string file;
  unsigned line = 0;
};

class DwarfLines {
public:
  /// `shared` is dwz's file, or null. `warn` is told what cannot be read.
  DwarfLines(const llvm::object::ObjectFile &own, const llvm::object::ObjectFile *shared,
             const std::function<void(llvm::Error)> &warn);

  /// Innermost first, so the last is the function itself. Empty if there is no line.
  /// `startsAtZero` if the function round `address` really does.
  std::vector<SourceLine> at(Address address, bool startsAtZero) const;

private:
  std::string textOf(const llvm::DWARFDie &die, llvm::dwarf::Attribute attribute) const;
  std::string nameOf(llvm::DWARFDie die) const;

  std::unique_ptr<llvm::DWARFContext> own;
  std::unique_ptr<llvm::DWARFContext> shared;
};

} // namespace clew
