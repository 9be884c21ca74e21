// A PE file in the terms of ELF, for the code that lays out companions.
#pragma once

#include "disasm/formats/elf/elf_file.h"
#include "disasm/formats/pe/pe_file.h"

namespace clew {

/// LLDB tells the sections of a module and its symbol file apart by index, so ours come after.
inline std::size_t firstIndexOf(const PeFile &file) { return file.sections.size() + 2; }

/// An empty ELF file that LLDB takes to be for the same CPU as a PE file.
ElfFile headerForWindows(unsigned pointerSize);
ElfFile outlineOfPe(const PeFile &file, unsigned pointerSize);

} // namespace clew
