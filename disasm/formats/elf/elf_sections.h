// Makes up the section headers of a file that has none, as firmware is often shipped.
//
// The result is an ordinary ELF file, so nothing else in Clew, or in a debugger, need know.
#pragma once

#include "disasm/formats/elf/elf_file.h"
#include "disasm/image/image.h"

namespace clew {

/// A copy of the file with a section table appended. All else keeps its offset and contents.
llvm::Expected<Bytes> rebuildSections(llvm::StringRef file, const ElfFile &elf,
                                      const Architecture &architecture);

} // namespace clew
