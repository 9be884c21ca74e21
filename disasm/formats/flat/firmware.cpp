#include "disasm/formats/flat/firmware.h"

#include <llvm/ADT/STLExtras.h>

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

} // namespace

void readAsFirmware(Image &image) {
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
