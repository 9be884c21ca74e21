// Makes an Image of a PE32 or PE32+ file, at its preferred base.
#pragma once

#include "disasm/formats/image_file.h"

namespace clew {

llvm::Expected<std::unique_ptr<ImageFile>> readPe(std::unique_ptr<llvm::MemoryBuffer> file);

/// For a module as the loader laid it out and relocated it, at `base`.
llvm::Expected<std::unique_ptr<ImageFile>> readLoadedPe(llvm::StringRef memory, Address base);

/// Adds functions that another source names. At one address, a symbol with a size is the best.
void addSymbols(ImageFile &image, llvm::ArrayRef<Symbol> symbols);

} // namespace clew
