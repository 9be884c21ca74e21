// What glibc's loader will bind a slot to, read from the files alone.
#pragma once

#include "disasm/formats/image_file.h"

#include <llvm/ADT/StringMap.h>

namespace clew {

/// The symbols that one ELF file offers to the others, and the versions that it asks of them.
class DynamicSymbols {
public:
  struct Reference {
    std::string name;
    /// Empty if any will do.
    std::string version;
  };

  struct Definition {
    Address address = 0;
    /// Whether `address` is a resolver, which picks the function.
    bool isIndirect = false;
    std::string version;
    bool isHidden = false;
    /// Whether it is what a reference without a version gets: unversioned, or of the first version.
    bool isBase = false;
  };

  explicit DynamicSymbols(const ImageFile &image);

  Reference referenceAt(Address slot) const;
  /// Null if the loader would go on to the next file.
  const Definition *find(const Reference &reference) const;

private:
  const ImageFile &image;
  llvm::StringMap<std::vector<Definition>> definitions;
  llvm::StringMap<std::string> versionsByName;
  /// A file may import two versions of one name.
  std::map<Address, std::string> versionsBySlot;
};

} // namespace clew
