// Writes `.eh_frame` and `.eh_frame_hdr`, which the C++ runtime, `backtrace()` and profilers read.
#pragma once

#include "unwinders/tables/fde_index.h"
#include "unwinders/writers/debug_frame.h"

namespace clew {

struct RuntimeFrame {
  /// With no steps, the instructions of `own` are kept.
  FrameDescription frame;
  Mode mode = Mode::Standard;
  /// The compiler's FDE for the same code, whose personality routine and handlers stay. May be
  /// null.
  const FdeIndex::Entry *own = nullptr;
};

/// The index ends with this, so that a file is known to have been given its tables.
inline constexpr llvm::StringLiteral standardTablesMark = "Clew";

struct EhFrame {
  Bytes index;
  Bytes entries;
};

/// `frames` are sorted. The index is to be at `start`, and the entries right after it.
EhFrame writeEhFrame(const CodeFormat &format, llvm::ArrayRef<RuntimeFrame> frames, Address start);

} // namespace clew
