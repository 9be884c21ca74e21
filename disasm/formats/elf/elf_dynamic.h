// What the dynamic loader will write into an ELF image.
#pragma once

#include "disasm/formats/elf/elf_file.h"
#include "disasm/image/image.h"

namespace clew {

/// Fills Image::pointerSlots from the relocations and MIPS's global GOT. Needs the image's regions.
void readPointerSlots(const ElfFile &elf, Image &image);

} // namespace clew
