// Makes up the section headers of a file that has none, as firmware is often shipped.
//
// The result is an ordinary ELF file, so nothing else in Clew, or in a debugger, need know.
#pragma once

#include "disasm/image/image.h"

namespace llvm::object {
template <class Elf> class ELFFile;
} // namespace llvm::object

namespace clew {

/// A copy of the file with a section table appended. All else keeps its offset and contents.
template <class Elf>
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
rebuildSections(const llvm::object::ELFFile<Elf> &elf, const Architecture &architecture);

} // namespace clew
