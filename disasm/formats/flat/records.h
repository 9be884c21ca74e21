// The files that flashing tools take, which give each piece of an image its address: Intel HEX,
// Motorola's S-records, and UF2.
#pragma once

#include "disasm/formats/flat/flat_image.h"

namespace clew {

struct RecordedImage {
  FlatImage bytes;
  /// As findCpu takes it, if the file tells.
  llvm::StringRef cpu;
};

/// Such as "a UF2". Empty for any other file.
llvm::StringRef kindOfRecords(llvm::StringRef file);
/// The error names the line or the block.
llvm::Expected<RecordedImage> readRecords(llvm::StringRef file);

} // namespace clew
