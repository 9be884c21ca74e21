#include "unwinders/tables/false_fdes.h"

#include "disasm/isa/microcontroller.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Support/Endian.h>

namespace clew {

namespace {

using namespace llvm::support::endian;

/// The length, the CIE, the start and the size are a word each.
constexpr std::size_t headerSize = 16;

} // namespace

void forEachFde(Bytes &debugFrame, FdeVisitor visit) {
  for (llvm::MutableArrayRef rest(debugFrame); rest.size() >= headerSize;) {
    const std::uint64_t size = std::uint64_t{read32le(rest.data())} + 4;
    if (size > rest.size())
      return;
    const Address start = read32le(&rest[8]) & ~1U;
    if (size >= headerSize && read32le(&rest[4]) != llvm::dwarf::DW_CIE_ID)
      visit(rest.take_front(size), {start, start + read32le(&rest[12])});
    rest = rest.drop_front(size);
  }
}

void disarm(const Image &image, llvm::MutableArrayRef<std::uint8_t> fde) {
  write32le(&fde[8], image.architecture.microcontroller->tokens.start);
  write32le(&fde[12], 0);
}

void disarmFalseFdes(const Image &image, Bytes &debugFrame) {
  const auto isNop = [](std::uint8_t byte) { return byte == llvm::dwarf::DW_CFA_nop; };
  if (image.architecture.microcontroller)
    forEachFde(debugFrame, [&](llvm::MutableArrayRef<std::uint8_t> fde, AddressRange range) {
      if (range.start == 0 || llvm::all_of(fde.drop_front(headerSize), isNop))
        disarm(image, fde);
    });
}

} // namespace clew
