#include "unwinders/tables/false_fdes.h"

#include "disasm/isa/microcontroller.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Support/DataExtractor.h>

namespace clew {

namespace {

/// The length and the CIE are a word each. The start and the size follow.
constexpr std::size_t startOffset = 8;

std::size_t fdeHeaderSize(const Image &image) {
  return startOffset + (std::size_t{2} * image.architecture.pointerSize);
}

void setField(const Image &image, llvm::MutableArrayRef<std::uint8_t> fde, std::size_t index,
              Address value) {
  ByteWriter field({image.architecture.pointerSize, image.isBigEndian});
  field.pointer(value);
  std::ranges::copy(field.take(), &fde[startOffset + (index * image.architecture.pointerSize)]);
}

} // namespace

void forEachFde(const Image &image, Bytes &debugFrame, FdeVisitor visit) {
  for (llvm::MutableArrayRef rest(debugFrame); rest.size() >= fdeHeaderSize(image);) {
    const llvm::DataExtractor header(rest, !image.isBigEndian, image.architecture.pointerSize);
    std::uint64_t at = 0;
    const std::uint64_t size = std::uint64_t{header.getU32(&at)} + 4;
    if (size > rest.size())
      return;
    if (size >= fdeHeaderSize(image) && header.getU32(&at) != llvm::dwarf::DW_CIE_ID) {
      const Address start = image.architecture.codeAddress(header.getAddress(&at)).address;
      visit(rest.take_front(size), {start, start + header.getAddress(&at)});
    }
    rest = rest.drop_front(size);
  }
}

void disarm(const Image &image, llvm::MutableArrayRef<std::uint8_t> fde) {
  const Microcontroller *chip = image.architecture.microcontroller;
  setField(image, fde, 0, chip ? chip->tokens.start : 0);
  setField(image, fde, 1, 0);
}

void disarmFalseFdes(const Image &image, const PlanTable &plans, Bytes &debugFrame) {
  const auto isNop = [](std::uint8_t byte) { return byte == llvm::dwarf::DW_CFA_nop; };
  forEachFde(image, debugFrame, [&](llvm::MutableArrayRef<std::uint8_t> fde, AddressRange range) {
    const bool isVoid =
        range.start == 0 || llvm::all_of(fde.drop_front(fdeHeaderSize(image)), isNop);
    if (plans.functionAt(range.start) || (image.architecture.microcontroller && isVoid))
      disarm(image, fde);
    else if (const Function *covered = plans.compilerFunctionAt(range.start);
             covered && covered->range.start == range.start && covered->range.end < range.end &&
             plans.anyFunctionAt(covered->range.end))
      setField(image, fde, 1, covered->range.size());
  });
}

} // namespace clew
