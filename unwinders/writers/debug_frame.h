// Encodes rules as DWARF call frame information.
#pragma once

#include "disasm/support/byte_writer.h"
#include "unwinders/plans/rule.h"

namespace clew {

/// What becomes one FDE.
struct FrameDescription {
  struct Step {
    Address start;
    const Rule *rule;
  };

  AddressRange range;
  /// Sorted, the first at `range.start`.
  std::vector<Step> steps;
  /// As in Function.
  RegisterSet spares;
};

/// Returns `existing`, a `.debug_frame` that may be empty, followed by the entries for `frames`.
/// An unknown rule becomes an undefined return address, which ends a backtrace.
Bytes encodeDebugFrame(const Architecture &architecture, bool isBigEndian,
                       llvm::ArrayRef<FrameDescription> frames, Bytes existing = {});

/// The instructions of an FDE for `.eh_frame`, and what its CIE must say.
struct RuntimeFde {
  bool isSignalFrame = false;
  unsigned returnColumn = 0;
  int dataAlignment = 0;
  Bytes initial;
  Bytes instructions;
};

/// As short as it can be, and with nothing that only a debugger needs. The code's unit is a byte.
RuntimeFde encodeForRuntime(const Architecture &architecture, bool isBigEndian,
                            const FrameDescription &frame);

} // namespace clew
