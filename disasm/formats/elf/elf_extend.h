// Adds sections to a linked ELF file. Code and data keep their addresses.
//
// The program headers stay at the front of the file if they can: older kernels and QEMU assume that
// they are there, and `strip` would not keep any other place consistent with that.
#pragma once

#include "disasm/formats/elf/elf_file.h"

#include <functional>

namespace clew {

struct ElfExtension {
  /// Gives the sections to be loaded, in order and from `start` on, which is aligned to 16. The
  /// last ends its segment. One that has the name of an old one takes over that name.
  std::function<std::vector<ElfSection>(Address start)> layOut;
  /// The type of a program header, and the name of the section that it is to describe.
  std::vector<std::pair<std::uint32_t, std::string>> headers;
  /// For a file that has no symbol table.
  std::vector<ElfSymbol> symbols;
  /// For a copy that is only read and never run: the index of a section whose place in memory the
  /// new ones take. Its own contents move to the end of the file.
  unsigned host = 0;
  /// Bytes that must end a segment. They are added again if theirs is made longer.
  llvm::StringRef trailer;
};

llvm::Expected<Bytes> extendElf(llvm::StringRef file, const ElfExtension &extension);

} // namespace clew
