// Makes an Image of an ELF executable or shared library.
#pragma once

#include "disasm/image/image.h"

namespace clew {

llvm::Expected<std::unique_ptr<Image>> readElf(std::unique_ptr<llvm::MemoryBuffer> file);

} // namespace clew
