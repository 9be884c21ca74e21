// For the error about a file that Clew cannot read.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>

namespace clew {

/// Such as "; it seems to be a zip archive, so unpack it first". Empty if nothing suggests itself.
std::string guessAtKind(llvm::StringRef contents);

} // namespace clew
