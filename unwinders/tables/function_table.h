// Reads x64 Windows's `.pdata`, and the unwind codes that it points to. The codes describe only
// the prologue; the ABI fixes the form of an epilogue so that it can be read from the code.
#pragma once

#include "disasm/formats/pe/pe_file.h"
#include "disasm/image/decoder.h"
#include "unwinders/plans/rule.h"

namespace clew {

class FunctionTable {
public:
  struct Entry {
    AddressRange range;
    /// The relative address of its unwind codes.
    std::uint32_t codes = 0;
  };

  /// Empty for any other kind of file. Points into `object`.
  explicit FunctionTable(const llvm::object::ObjectFile &object);

  const Entry *find(Address address) const;
  /// For an address that may be inside an instruction, and is in no epilogue.
  Rule ruleInBody(const Entry &entry, Address address) const;
  /// For the start of any instruction.
  Rule ruleAt(const Entry &entry, Address address, Decoder &decoder) const;

  /// Sorted and disjoint.
  std::vector<Entry> entries;

private:
  bool isTailCall(Address address, const Instruction &jump) const;

  std::optional<PeFile> file;
  const Architecture &abi;
};

} // namespace clew
