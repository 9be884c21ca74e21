// What a microcontroller's image says of itself, whether or not it has headers.
#pragma once

#include "disasm/image/image.h"

namespace clew {

struct VectorTable {
  struct Handler {
    CodeAddress start;
    std::string name;
  };

  AddressRange range;
  /// Each function once, the one for reset first.
  std::vector<Handler> handlers;
};

/// An image may have several, as with a boot loader.
std::vector<VectorTable> findVectors(const Image &image);

/// Tells `image` where its vector tables lead, and what to call those functions. Does nothing
/// unless it is a microcontroller's.
void readAsFirmware(Image &image);

} // namespace clew
