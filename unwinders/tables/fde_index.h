// The FDEs in a file's `.eh_frame` and `.debug_frame`, parsed by LLVM and sorted by address.
#pragma once

#include "disasm/support/address.h"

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
  };

  /// Points into `object`. A damaged table counts as far as it can be read.
  explicit FdeIndex(const llvm::object::ObjectFile &object);
  ~FdeIndex();

  const Entry *find(Address address) const;

  /// Those that cover code.
  std::vector<Entry> entries;

private:
  struct Table;
  std::vector<std::unique_ptr<Table>> tables;
};

} // namespace clew
