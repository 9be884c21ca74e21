#include "disasm/formats/pe/pe_outline.h"

namespace clew {

using namespace llvm::ELF;

ElfFile headerForWindows(unsigned pointerSize) {
  return {.encoding = {pointerSize, false},
          .type = ET_EXEC,
          .machine = static_cast<std::uint16_t>(pointerSize == 8 ? EM_X86_64 : EM_386)};
}

ElfFile outlineOfPe(const PeFile &file, unsigned pointerSize) {
  ElfFile outline = headerForWindows(pointerSize);
  outline.entry = file.base + file.entryPoint;
  outline.segments = {{PT_LOAD, PF_R | PF_X, file.base, file.size, 1}};
  outline.sections.resize(firstIndexOf(file));
  for (const PeSection &section : file.sections)
    outline.sections.push_back({.name = section.name,
                                .type = SHT_PROGBITS,
                                .flags = section.isDwarf()
                                             ? 0
                                             : SHF_ALLOC | (section.isCode() ? SHF_EXECINSTR : 0U) |
                                                   (section.isWritable() ? SHF_WRITE : 0U),
                                .address = section.isDwarf() ? 0 : section.range.start,
                                .size = section.range.size(),
                                .contents = section.bytes});
  return outline;
}

} // namespace clew
