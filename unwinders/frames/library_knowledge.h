// What is known of functions in other libraries, whose code the analysis cannot see.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace clew {

/// Whether the C or C++ runtime declares `symbol` never to return. A function that is missing
/// here is still found out from what follows its calls, but less surely.
bool isKnownNeverToReturn(llvm::StringRef symbol);

} // namespace clew
