#include "unwinders/analysis/functions/data_pointers.h"

#include "disasm/image/calls.h"

namespace clew {
namespace {

/// Fewer pointers in a row could follow calls by chance.
constexpr std::size_t minMapEntries = 4;
constexpr Address maxMapEntrySize = 512;
/// How far from its calls the code of one compiler is taken to reach.
constexpr Address mappedReach = 2048;
constexpr Address usualFunctionAlignment = 16;

struct Pointer {
  Address location;
  CodeAddress target;
};

/// In order of location.
std::vector<Pointer> pointersToCode(const Image &image, AddressRange code) {
  const Architecture &abi = image.architecture;
  std::vector<Pointer> pointers;
  const auto note = [&](Address location, Address value) {
    const CodeAddress target = abi.codeAddress(value);
    if (target.address % abi.alignmentOf(target.mode) == 0 && image.isCode(target.address))
      pointers.push_back({location, target});
  };
  for (const auto &[address, slot] : image.pointerSlots)
    if (slot.target)
      note(address, *slot.target);
  const auto relocated = static_cast<std::ptrdiff_t>(pointers.size());
  for (const Region &region : image.regions) {
    // MIPS has no relocations for the local part of its GOT.
    if (!region.isData || (image.isPositionIndependent && region.role != Region::Role::OffsetTable))
      continue;
    for (std::uint64_t offset = -region.start % abi.pointerSize;
         offset + abi.pointerSize <= region.bytes.size(); offset += abi.pointerSize) {
      const Address word = image.wordIn(region, region.start + offset);
      if (code.contains(word) && !image.pointerSlots.contains(region.start + offset))
        note(region.start + offset, word);
    }
  }
  std::ranges::inplace_merge(pointers, pointers.begin() + relocated, {}, &Pointer::location);
  return pointers;
}

} // namespace

DataPointers findPointersInData(const Image &image, AddressRange code, Decoder &decoder) {
  const Architecture &abi = image.architecture;
  const std::vector<Pointer> pointers = pointersToCode(image, code);
  const auto followsCall = [&](std::size_t i) {
    return !callsEndingAt(pointers[i].target, decoder, abi).empty();
  };
  // A jump table has nothing between its pointers.
  const auto isSpacedFromNext = [&](std::size_t i) {
    const Address distance =
        i + 1 < pointers.size() ? pointers[i + 1].location - pointers[i].location : 0;
    return distance > abi.pointerSize && distance <= maxMapEntrySize;
  };
  std::vector<CodeAddress> targets;
  std::vector<AddressRange> mappedCode;
  targets.reserve(pointers.size());
  for (std::size_t next = 0, settled = 0; next < pointers.size();) {
    std::size_t first = next;
    std::size_t last = next;
    // Decoding is dear, so a map is only looked for where a function seldom starts.
    if (pointers[next].target.address % usualFunctionAlignment != 0 && isSpacedFromNext(next) &&
        followsCall(next)) {
      while (first > settled && isSpacedFromNext(first - 1) && followsCall(first - 1))
        --first;
      while (isSpacedFromNext(last) && followsCall(last + 1))
        ++last;
    }
    if (last - first + 1 < minMapEntries) {
      targets.push_back(pointers[next++].target);
      continue;
    }
    targets.resize(targets.size() - (next - first));
    settled = next = last + 1;
    for (const Pointer &entry : llvm::ArrayRef(pointers).slice(first, next - first))
      mappedCode.push_back(rangeAround(entry.target.address, mappedReach, mappedReach));
  }
  return {std::move(targets), merged(std::move(mappedCode))};
}

} // namespace clew
