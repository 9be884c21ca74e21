// Writes a companion: a symbol file that hands recovered plans to a debugger as ordinary DWARF.
#pragma once

#include "unwinders/module/module.h"

namespace clew {

struct CompanionOptions {
  bool splitsFunctions = true;
  bool omitsPadding = false;
};

/// The companion takes the place of the module's own debug information, so it carries that too.
llvm::Expected<Bytes> writeCompanion(const Module &files, const PlanTable &plans,
                                     CompanionOptions options = {});

} // namespace clew
