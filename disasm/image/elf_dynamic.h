// What the dynamic loader will write into an ELF image.
#pragma once

#include "disasm/image/image.h"

namespace llvm::object {
template <class Elf> class ELFFile;
} // namespace llvm::object

namespace clew {

/// Fills Image::pointerSlots from the relocations and MIPS's global GOT. Needs the image's regions.
template <class Elf>
llvm::Error readPointerSlots(const llvm::object::ELFFile<Elf> &elf, Image &image);

} // namespace clew
