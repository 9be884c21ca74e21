// Gives the addresses in one module's file their functions and source lines.
#pragma once

#include "disasm/support/sandbox.h"
#include "unwinders/module/module.h"
#include "unwinders/walker/dwarf_lines.h"
#include "unwinders/walker/stored_answers.h"

namespace clew {

struct CodePlace {
  SourceLine source;
  std::optional<Address> functionStart;
  /// The calls that were inlined there, innermost first.
  std::vector<SourceLine> inlined;
};

class Symbolizer {
public:
  /// `sharedPath` is dwz's file, or empty.
  Symbolizer(const Module &module, bool isProgram, llvm::StringRef sharedPath);

  CodePlace placeOf(Address address);
  /// The first reason why debug information could not be read. Empty if there has been none.
  const std::string &debugFailure() const { return firstFailure; }
  void noteFailure(const std::string &cause);

private:
  void addSourceLines(Address address, CodePlace &place);
  void addDwarfLines(Address address, CodePlace &place);
  const llvm::object::ObjectFile &dwarfObject() const;
  Sandbox::Server dwarfReader() const;

  const Module &module;
  const bool isProgram;
  const MappedObject shared;
  std::unique_ptr<Sandbox> dwarf;
  std::unique_ptr<StoredAnswers> stored;
  std::string firstFailure;
};

} // namespace clew
