#include "unwinders/firmware/false_fdes.h"

#include "disasm/microcontroller.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Support/Endian.h>

namespace clew {

void disarmFalseFdes(const Image &image, Bytes &debugFrame) {
  using namespace llvm::support::endian;
  const Microcontroller *chip = microcontrollerOf(image.architecture);
  // The length, the CIE, the start and the size are a word each.
  constexpr std::size_t headerSize = 16;
  for (llvm::MutableArrayRef rest(debugFrame); chip && rest.size() >= headerSize;) {
    const std::uint64_t size = std::uint64_t{read32le(rest.data())} + 4;
    if (size > rest.size())
      return;
    const auto isNop = [](std::uint8_t byte) { return byte == llvm::dwarf::DW_CFA_nop; };
    if (size >= headerSize && read32le(&rest[4]) != llvm::dwarf::DW_CIE_ID &&
        (read32le(&rest[8]) == 0 ||
         llvm::all_of(rest.slice(headerSize, size - headerSize), isNop))) {
      write32le(&rest[8], chip->tokens.start);
      write32le(&rest[12], 0);
    }
    rest = rest.drop_front(size);
  }
}

} // namespace clew
