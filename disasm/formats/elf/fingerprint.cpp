#include "disasm/formats/elf/fingerprint.h"

#include <llvm/BinaryFormat/ELF.h>

namespace clew {
namespace {

/// A stub may be at the end of a serial line.
constexpr std::size_t maxPages = 16;

/// The code that the loader leaves as it is, in pieces that stay within a page.
std::vector<AddressRange> fixedCodeOf(const ImageFile &image) {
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

Fingerprint::Fingerprint(const ImageFile &image) {
  const ElfSegment *first = image.elf.findSegment(llvm::ELF::PT_LOAD);
  if (image.isPe() || !first || first->fileOffset != 0 || image.architecture.microcontroller)
    return;
  header = image.elf.extent().start;
  const llvm::StringRef id = llvm::toStringRef(image.buildId);
  for (const ElfSegment &segment : image.elf.segments)
    if (segment.type == llvm::ELF::PT_NOTE && !id.empty() && segment.bytes.contains(id)) {
      samples = {{segment.address + segment.bytes.find(id), image.buildId}};
      return;
    }
  const std::vector<AddressRange> pieces = fixedCodeOf(image);
  for (std::size_t i = 0; i < pieces.size(); i += llvm::divideCeil(pieces.size(), maxPages))
    samples.push_back(
        {pieces[i].start, image.bytesFrom(pieces[i].start).take_front(pieces[i].size())});
}

bool Fingerprint::differsFrom(const Memory &memory, Address bias) const {
  std::array<std::uint8_t, 4> magic{};
  if (samples.empty() || memory.read(header + bias, magic) != magic.size() ||
      llvm::toStringRef(llvm::ArrayRef(magic)) != llvm::ELF::ElfMagic)
    return false;
  // All are read, so that a debugger that answers later is asked for them at once.
  return llvm::count_if(samples, [&](const Sample &sample) {
           std::vector<std::uint8_t> now(sample.bytes.size());
           return memory.read(sample.address + bias, now) == now.size() && now != sample.bytes;
         }) != 0;
}

bool isSameBuild(const ImageFile &one, const ImageFile &other) {
  // A file with no section headers has coarser regions, so the finer ones are compared.
  const auto [fine, coarse] = one.hasRebuiltSections ? std::tie(other, one) : std::tie(one, other);
  return llvm::all_of(fine.regions, [&](const Region &region) {
    return !region.isCode ||
           coarse.bytesFrom(region.start).take_front(region.bytes.size()) == region.bytes;
  });
}

} // namespace clew
