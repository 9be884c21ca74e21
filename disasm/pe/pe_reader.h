// Makes an Image of a PE32 or PE32+ file, at its preferred base.
#pragma once

#include "disasm/image/image.h"

namespace clew {

llvm::Expected<std::unique_ptr<Image>> readPe(std::unique_ptr<llvm::MemoryBuffer> file);

/// For a module as the loader laid it out and relocated it, at `base`.
llvm::Expected<std::unique_ptr<Image>> readLoadedPe(llvm::StringRef memory, Address base);

bool isPe(const Image &image);

/// Adds functions that another source names. At one address, a symbol with a size is the best.
void addSymbols(Image &image, std::vector<Symbol> symbols);

} // namespace clew
