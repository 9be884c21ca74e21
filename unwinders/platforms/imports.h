// What is known of functions in other libraries, whose code the analysis cannot see.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/platforms/summary.h"

namespace clew {

/// Whether the C or C++ runtime declares `symbol` never to return. A function that is missing
/// here is still found out from what follows its calls, but less surely.
bool isKnownNeverToReturn(llvm::StringRef symbol);

/// What a function of a DLL pops, if its name, its DLL or Windows's API tells.
std::optional<Summary> summaryOfWindowsImport(const PointerSlot &slot, const Architecture &abi);

/// Whether a module of this file name is part of the C library. Its lines are seldom the user's, so
/// Clew leaves a step into it to the debugger.
bool isCLibrary(llvm::StringRef name);

} // namespace clew
