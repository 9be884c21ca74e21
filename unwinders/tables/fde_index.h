// The FDEs in a file's `.eh_frame` and `.debug_frame`, sorted by address. A large library has a few
// hundred thousand, of which a stack needs a dozen, so only their headers are read at first.
#pragma once

#include "disasm/support/address.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <memory>
#include <optional>

namespace llvm::dwarf {
class CIE;
class UnwindTable;
} // namespace llvm::dwarf
namespace llvm::object {
class ObjectFile;
} // namespace llvm::object

namespace clew {

class FdeIndex {
  struct Table;

public:
  /// What FDEs share.
  struct Cie {
    const Table *table = nullptr;
    std::shared_ptr<llvm::dwarf::CIE> parsed;
    llvm::StringRef instructions;
  };

  struct Entry {
    /// Nothing if the instructions are damaged. The addresses count from zero.
    std::optional<llvm::dwarf::UnwindTable> rows() const;
    llvm::StringRef instructions() const;
    /// The address of the table that its personality routine reads, or zero.
    Address languageData() const;
    /// The bytes in the file that give the size of its range.
    llvm::StringRef sizeField() const;

    AddressRange range;
    const Cie *cie = nullptr;
    /// In its table: where what follows the range starts, and its size.
    std::uint32_t rest = 0;
    std::uint32_t restSize : 29 = 0;
    /// Whether its start had the bit that marks compressed code.
    bool hasModeBit : 1 = false;
    bool isEhFrame : 1 = false;
    /// Go has no callee-saved registers, and its runtime makes up return addresses.
    bool isGo : 1 = false;
  };

  /// Points into `objects`: a module, and perhaps its debug file. Null ones are passed over. A
  /// damaged table counts as far as it can be read.
  explicit FdeIndex(llvm::ArrayRef<const llvm::object::ObjectFile *> objects);
  ~FdeIndex();

  const Entry *find(Address address) const;

  /// Those that cover code.
  std::vector<Entry> entries;

private:
  void add(const llvm::object::ObjectFile &object);

  std::vector<std::unique_ptr<Table>> tables;
};

} // namespace clew
