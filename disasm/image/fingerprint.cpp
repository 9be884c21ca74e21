#include "disasm/image/fingerprint.h"

#include "disasm/core/elf_outline.h"
#include "disasm/microcontroller.h"

#include <llvm/BinaryFormat/ELF.h>

namespace clew {
namespace {

constexpr Address pageSize = 4096;
/// A stub may be at the end of a serial line.
constexpr std::size_t maxPages = 16;

/// The code that the loader leaves as it is, in pieces that stay within a page.
std::vector<AddressRange> fixedCodeOf(const Image &image) {
  std::vector<AddressRange> pieces;
  for (const Region &region : image.regions)
    for (Address start = region.start; region.isCode && start < region.range().end;) {
      const Address end = std::min(llvm::alignTo(start + 1, pageSize), region.range().end);
      const auto slot = image.pointerSlots.lower_bound(start - image.architecture.pointerSize + 1);
      if (region.isConstant && (slot == image.pointerSlots.end() || slot->first >= end))
        pieces.push_back({start, end});
      start = end > start ? end : region.range().end;
    }
  return pieces;
}

} // namespace

Fingerprint::Fingerprint(const Image &image) {
  const auto outline = llvm::expectedToOptional(ElfOutline::read(image.file->getBuffer()));
  if (!outline || !outline->find(llvm::ELF::PT_LOAD) ||
      outline->find(llvm::ELF::PT_LOAD)->fileOffset != 0 || microcontrollerOf(image.architecture))
    return;
  header = outline->extent().start;
  const llvm::StringRef id = llvm::toStringRef(image.buildId);
  for (const ElfOutline::Segment &segment : outline->segments)
    if (segment.type == llvm::ELF::PT_NOTE && !id.empty() && segment.bytes.contains(id)) {
      samples = {{segment.range.start + segment.bytes.find(id), image.buildId}};
      return;
    }
  const std::vector<AddressRange> pieces = fixedCodeOf(image);
  for (std::size_t i = 0; i < pieces.size(); i += llvm::divideCeil(pieces.size(), maxPages))
    samples.push_back(
        {pieces[i].start, image.bytesFrom(pieces[i].start).take_front(pieces[i].size())});
}

bool Fingerprint::differsFrom(Reader read, Address bias) const {
  std::array<std::uint8_t, 4> magic{};
  if (samples.empty() || read(header + bias, magic) != magic.size() ||
      llvm::toStringRef(llvm::ArrayRef(magic)) != llvm::ELF::ElfMagic)
    return false;
  // All are read, so that a debugger that answers later is asked for them at once.
  return llvm::count_if(samples, [&](const Sample &sample) {
           std::vector<std::uint8_t> now(sample.bytes.size());
           return read(sample.address + bias, now) == now.size() && now != sample.bytes;
         }) != 0;
}

bool isSameBuild(const Image &one, const Image &other) {
  // A file with no section headers has coarser regions, so the finer ones are compared.
  const auto [fine, coarse] = one.hasRebuiltSections ? std::tie(other, one) : std::tie(one, other);
  return llvm::all_of(fine.regions, [&](const Region &region) {
    return !region.isCode ||
           coarse.bytesFrom(region.start).take_front(region.bytes.size()) == region.bytes;
  });
}

} // namespace clew
