// The FDEs in a file's `.eh_frame` and `.debug_frame`, parsed by LLVM and sorted by address.
#pragma once

#include "disasm/support/address.h"

#include <llvm/ADT/ArrayRef.h>

#include <memory>

namespace llvm::dwarf {
class FDE;
} // namespace llvm::dwarf
namespace llvm::object {
class ObjectFile;
} // namespace llvm::object

namespace clew {

class FdeIndex {
public:
  struct Entry {
    AddressRange range;
    const llvm::dwarf::FDE *fde = nullptr;
    bool isEhFrame = false;
    /// Go has no callee-saved registers, and its runtime makes up return addresses.
    bool isGo = false;
  };

  /// Points into `objects`: a module, and perhaps its debug file. Null ones are passed over. A
  /// damaged table counts as far as it can be read.
  explicit FdeIndex(llvm::ArrayRef<const llvm::object::ObjectFile *> objects);
  ~FdeIndex();

  const Entry *find(Address address) const;

  /// Those that cover code.
  std::vector<Entry> entries;

private:
  struct Table;
  void add(const llvm::object::ObjectFile &object);

  std::vector<std::unique_ptr<Table>> tables;
};

} // namespace clew
