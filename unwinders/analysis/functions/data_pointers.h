// Finds the words in a program's data that point to a function or a label.
#pragma once

#include "disasm/image/decoder.h"

namespace clew {

struct DataPointers {
  std::vector<CodeAddress> targets;
  /// A garbage collector's stack map, such as OCaml's, lists return addresses. Nothing starts at
  /// those, so they are no targets. This is the code around them, sorted and disjoint.
  std::vector<AddressRange> mappedCode;
};

/// `code` spans all of the image's code.
DataPointers findPointersInData(const Image &image, AddressRange code, Decoder &decoder);

} // namespace clew
