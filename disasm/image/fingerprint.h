// Tells whether a process has a module from this very file, without reading all of it.
#pragma once

#include "disasm/image/image.h"

namespace clew {

class Fingerprint {
public:
  /// Returns how much of the buffer it could fill.
  using Reader = llvm::function_ref<std::size_t(Address, llvm::MutableArrayRef<std::uint8_t>)>;

  Fingerprint() = default;
  /// The build ID, or else some pages of the code, evenly spread.
  explicit Fingerprint(const Image &image);

  /// True only if the process shows an ELF file there, and not this one. A kernel or a firmware has
  /// no header in memory, and may be yet to be loaded.
  bool differsFrom(Reader read, Address bias) const;

private:
  struct Sample {
    Address address = 0;
    std::vector<std::uint8_t> bytes;
  };

  Address header = 0;
  std::vector<Sample> samples;
};

/// Whether two files load the same code, as a program and its stripped copy do.
bool isSameBuild(const Image &one, const Image &other);

} // namespace clew
