// What is known of functions in other libraries, whose code the analysis cannot see.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/frames/surroundings.h"

namespace clew {

/// Whether the C or C++ runtime declares `symbol` never to return. A function that is missing
/// here is still found out from what follows its calls, but less surely.
bool isKnownNeverToReturn(llvm::StringRef symbol);

/// What a function of a DLL pops, if its name, its DLL or Windows's API tells.
std::optional<Summary> summaryOfWindowsImport(const PointerSlot &slot, const Architecture &abi);

} // namespace clew
