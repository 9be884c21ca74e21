#include "disasm/formats/unknown_files.h"

#include "disasm/support/text.h"

#include <llvm/Support/Endian.h>

namespace clew {

std::string guessAtKind(llvm::StringRef contents) {
  constexpr const char *packed = "compressed, so unpack it first";
  constexpr const char *apple = "a Mach-O file, which Clew does not read";
  static constexpr auto kinds = std::to_array<std::pair<llvm::StringRef, const char *>>({
      {"\x1f\x8b", packed},
      {"\xfd"
       "7zXZ",
       packed},
      {"\x28\xb5\x2f\xfd", packed},
      {"BZh", packed},
      {"PK\3\4", "a zip archive, so unpack it first"},
      {"!<arch>\n", "an archive; give a linked program or library"},
      {"\xcf\xfa\xed\xfe", apple},
      {"\xce\xfa\xed\xfe", apple},
      {"\xca\xfe\xba\xbe", apple},
      {"Microsoft C/C++", "a PDB; give the program that it belongs to"},
      {"\x27\x05\x19\x56", "a U-Boot image; give the ELF file that it was made from"},
      {"hsqs", "a SquashFS image; unpack it, and give a program in it"},
      {"DfuSe", "a DfuSe image; give the ELF, HEX or raw file that it was made from"},
      {"PERFILE2", "a recording of perf's, which is for 'clew perf'"},
      {"#!", "a script; give the program that it runs"},
  });
  const std::string lead = "; it seems to be ";
  for (const auto &[magic, kind] : kinds)
    if (contents.starts_with(magic))
      return lead + kind;
  const auto isText = [](char byte) {
    return llvm::isPrint(byte) || llvm::isSpace(byte) || byte == '\033';
  };
  if (llvm::all_of(contents.take_front(256), isText))
    return lead + "text; a log goes after --log";
  if (contents.size() < 16)
    return "";
  const auto word = [&](std::size_t index) {
    return llvm::support::endian::read32le(contents.data() + (4 * index));
  };
  if (word(0) != 0 && word(0) % 4 == 0 && (word(1) & word(2) & word(3) & 1) != 0)
    return lead + "a raw Cortex-M image; give --cpu cortex-m and --base, perhaps " +
           hex(llvm::alignDown(word(1), llvm::PowerOf2Ceil(contents.size())));
  if (contents.bytes_begin()[0] == 0xe9 && contents.bytes_begin()[1] <= 16)
    return lead + "an ESP-IDF image; give the ELF file that it was made from";
  return "; a raw image needs --base and --cpu";
}

} // namespace clew
