#include "disasm/formats/flat/firmware.h"

#include "disasm/image/decoder.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace clew {
namespace {

/// Makes `range` a region of its own, which is neither code nor a source of guesses.
void setApart(AddressRange range, std::vector<Region> &regions) {
  const auto home = std::ranges::find_if(
      regions, [&](const Region &region) { return region.range().contains(range.start); });
  const Region whole = *home;
  auto next = regions.erase(home);
  for (const AddressRange part :
       {AddressRange{range.end, whole.range().end}, range, {whole.start, range.start}}) {
    if (part.size() == 0)
      continue;
    next = regions.insert(next, whole);
    next->start = part.start;
    next->bytes = whole.bytes.slice(part.start - whole.start, part.size());
    if (part == range)
      next->isCode = next->isData = false;
  }
}

void addTrapHandlers(Image &image, Landmarks::Vectors vectors, Decoder &decoder) {
  constexpr Address vectorSize = 4;
  const auto wrap = [&](Address address) {
    return address & llvm::maxUIntN(Address{8} * image.architecture.pointerSize);
  };
  for (unsigned number = 0; number < vectors.count; ++number) {
    const Address at = wrap(vectors.start + (number * vectorSize));
    const Instruction *first = decoder.decode({at});
    const bool isJump = first && first->control == Control::Jump &&
                        first->condition == Condition::Always &&
                        first->target.base == programCounter;
    if (first && (isJump || number == 0))
      image.trapHandlers.push_back(at);
    if (isJump && image.isCode(wrap(at + first->target.offset)))
      image.trapHandlers.push_back(wrap(at + first->target.offset));
    if (!isJump && !(first && first->isPadding))
      return;
  }
}

void readLandmarks(Image &image) {
  const auto find = image.architecture.findLandmarks;
  if (!find)
    return;
  image.globalPointer.reset();
  if (image.isPositionIndependent)
    return;
  Decoder decoder(image);
  for (const Region &region : image.regions) {
    const Landmarks found = region.isCode ? find(region.bytes, region.start) : Landmarks();
    image.globalPointer = image.globalPointer ? image.globalPointer : found.globalPointer;
    for (const Landmarks::Vectors vectors : found.trapVectors)
      addTrapHandlers(image, vectors, decoder);
  }
  std::ranges::sort(image.trapHandlers);
  for (const Address handler : image.trapHandlers) {
    image.loaderCallees.push_back({handler});
    image.suggestedNames.emplace(handler, "trap_" + llvm::utohexstr(handler, /*LowerCase=*/true));
  }
  // A raw image has only its first byte to start at.
  if (!image.entryPoint && image.symbols.empty() && !image.trapHandlers.empty() &&
      !llvm::is_contained(image.trapHandlers, image.regions.front().start))
    image.entryPoint = {image.regions.front().start};
  if (!image.trapHandlers.empty())
    for (Region &region : image.regions)
      if (region.isCode)
        region.isConstant = region.isData = true;
}

} // namespace

void readAsFirmware(Image &image) {
  readLandmarks(image);
  if (!image.architecture.microcontroller)
    return;
  // Linker scripts put constants among the code, and code that is copied to RAM among the data.
  for (Region &region : image.regions)
    if (region.isCode)
      region.isConstant = region.isData = true;

  // Without an ENTRY command, a linker takes whatever comes first.
  if (image.entryPoint && image.entryPoint->mode != Mode::Compressed)
    image.entryPoint.reset();
  const std::vector<VectorTable> tables = findVectors(image);
  const auto isEntered = [&](const VectorTable &table) {
    return table.handlers.front().start == image.entryPoint;
  };
  if (!tables.empty() && llvm::none_of(tables, isEntered))
    image.entryPoint = tables.front().handlers.front().start;
  for (const VectorTable &table : tables) {
    setApart(table.range, image.regions);
    for (const VectorTable::Handler &handler : table.handlers) {
      image.loaderCallees.push_back(handler.start);
      image.suggestedNames.emplace(handler.start.address, handler.name);
    }
  }
}

} // namespace clew
