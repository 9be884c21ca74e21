// Gives the addresses in one module's file their functions and source lines.
#pragma once

#include "unwinders/module/module.h"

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

class Symbolizer {
public:
  Symbolizer(const Module &module, bool isProgram);
  ~Symbolizer();

  CodePlace placeOf(Address address);
  /// The first reason why debug information could not be read. Empty if there has been none.
  const std::string &debugFailure() const { return firstFailure; }
  void noteFailure(const std::string &cause);

private:
  void addSourceLines(Address address, CodePlace &place);
  void addDwarfLines(Address address, CodePlace &place);

  const Module &module;
  const bool isProgram;
  std::unique_ptr<llvm::DWARFContext> dwarf;
  bool hasDwarfCrashed = false;
  std::string firstFailure;
};

} // namespace clew
