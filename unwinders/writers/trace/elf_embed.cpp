#include "unwinders/writers/trace/elf_embed.h"

#include "disasm/formats/elf/elf_extend.h"
#include "plugin/trace/table.h"

namespace clew {

llvm::StringRef embeddedTables(llvm::StringRef file) {
  const auto outline = llvm::expectedToOptional(ElfFile::read(file, ElfFile::Parts::Segments));
  for (const ElfSegment &segment : outline ? outline->segments : std::vector<ElfSegment>()) {
    llvm::StringRef rest = segment.bytes;
    for (;;) {
      const llvm::StringRef size = rest.take_back(sizeof(std::uint32_t));
      const llvm::StringRef table =
          rest.take_back(clewLittleEndian(size.bytes_begin(), size.size()));
      if (!table.starts_with(CLEW_TABLE_MAGIC) ||
          !clewHasRightChecksum(table.bytes_begin(), table.size()))
        break;
      rest = rest.drop_back(table.size());
    }
    if (segment.type == llvm::ELF::PT_LOAD && rest.size() != segment.bytes.size())
      return segment.bytes.drop_front(rest.size());
  }
  return {};
}

llvm::Expected<Bytes> embedTable(llvm::StringRef file, llvm::ArrayRef<std::uint8_t> tables) {
  return extendElf(file, {[&](Address start) {
                     ElfSection section =
                         ElfSection::holding(".clew_table", llvm::ELF::SHT_PROGBITS, tables.vec());
                     section.address = start;
                     return std::vector{section};
                   }});
}

} // namespace clew
