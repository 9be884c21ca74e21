// Tells whether a process has a module from this very file, without reading all of it.
#pragma once

#include "disasm/formats/image_file.h"
#include "disasm/image/memory.h"

namespace clew {

class Fingerprint {
public:
  Fingerprint() = default;
  /// The build ID, or else some pages of the code, evenly spread.
  explicit Fingerprint(const ImageFile &image);

  /// True only if the process shows an ELF file there, and not this one. A kernel or a firmware has
  /// no header in memory, and may be yet to be loaded.
  bool differsFrom(const Memory &memory, Address bias) const;

private:
  struct Sample {
    Address address = 0;
    std::vector<std::uint8_t> bytes;
  };

  Address header = 0;
  std::vector<Sample> samples;
};

/// Whether two files load the same code, as a program and its stripped copy do.
bool isSameBuild(const ImageFile &one, const ImageFile &other);

} // namespace clew
