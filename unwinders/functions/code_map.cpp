#include "unwinders/functions/code_map.h"

#include <functional>
#include <sys/mman.h>

namespace clew {

namespace {

/// How many items at the front of `items` have none of the bits that `select` picks. Blocks of a
/// fixed size are what a compiler vectorises.
template <class Item, class Select>
std::size_t countClear(llvm::ArrayRef<Item> items, Select select) {
  constexpr std::size_t blockSize = 16;
  std::size_t count = 0;
  for (; count + blockSize <= items.size(); count += blockSize) {
    Item bits = 0;
    for (std::size_t i = 0; i < blockSize; ++i)
      bits |= select(items.data()[count + i]);
    if (bits != 0)
      break;
  }
  while (count < items.size() && select(items[count]) == 0)
    ++count;
  return count;
}

} // namespace

CodeMap::CodeMap(const Image &image) : claims(compiler + 1) {
  using llvm::sys::Memory;
  const std::size_t total = image.sizeOfCode();
  // Fresh pages are zeros already, and huge ones are far fewer to fault in and to look up.
  std::error_code failure;
  memory = llvm::sys::OwningMemoryBlock(Memory::allocateMappedMemory(
      total * (sizeof(BodyId) + 1), nullptr,
      Memory::MF_READ | Memory::MF_WRITE | Memory::MF_HUGE_HINT, failure));
  if (failure)
    return;
  auto *owners = static_cast<BodyId *>(memory.base());
  auto *marks = reinterpret_cast<std::uint8_t *>(owners + total);
  for (const Region &region : image.regions)
    if (const std::size_t size = region.bytes.size(); region.isCode)
      regions.push_back({region.range(),
                         {std::exchange(owners, owners + size), size},
                         {std::exchange(marks, marks + size), size}});
  for (const Cells &cells : regions)
    if (!largest || cells.range.size() > largest->range.size())
      largest = &cells;
}

void CodeMap::mark(Address address, Mark mark) {
  const Cells *cells = cellsAt(address);
  if (!cells)
    return;
  cells->marks[address - cells->range.start] |= mark;
  if (mark == Start)
    starts.insert(address);
}

void CodeMap::markAll(AddressRange range, Mark each) {
  for (Address address = range.start; address < range.end; ++address)
    if (each != Data || !has(address, Start))
      mark(address, each);
}

AddressRange CodeMap::neighbourhoodOf(Address address) const {
  const Cells *cells = cellsAt(address);
  AddressRange range = cells ? cells->range : AddressRange{address, address};
  const auto after = starts.upper_bound(address);
  if (after != starts.end())
    range.end = std::min(range.end, *after);
  if (after != starts.begin())
    range.start = std::max(range.start, *std::prev(after));
  return range;
}

Address CodeMap::endOfRun(Address address, Address limit) const {
  const Cells *cells = cellsAt(address);
  if (!cells)
    return limit;
  const auto owners =
      cells->owners.drop_front(address - cells->range.start).take_front(limit - address);
  return address + countClear<BodyId>(owners, [&](BodyId id) { return id ^ owners.front(); });
}

Address CodeMap::findMark(AddressRange range, unsigned marks) const {
  const Cells *cells = cellsAt(range.start);
  if (!cells || range.start >= range.end)
    return range.end;
  const auto all =
      cells->marks.drop_front(range.start - cells->range.start).take_front(range.size());
  const std::size_t clear =
      countClear<std::uint8_t>(all, [=](std::uint8_t each) { return each & marks; });
  return clear == all.size() ? range.end : range.start + clear;
}

const Rule *CodeMap::ruleAt(Address address) const {
  static const Rule compilers = Rule::unknownBecause(Reason::Unreached);
  const BodyId owner = ownerOf(address);
  if (owner <= compiler)
    return owner == compiler ? &compilers : nullptr;
  const Body &body = claims[owner].body;
  return &body.rules[body.spanAt(address)->rule];
}

std::vector<AddressRange> CodeMap::gapsIn(AddressRange range) const {
  std::vector<AddressRange> result;
  if (!cellsAt(range.start))
    return result;
  const Cells &cells = *cellsAt(range.start);
  const auto isOpen = [&](Address at) {
    return cells.owners[at - cells.range.start] == unclaimed &&
           (cells.marks[at - cells.range.start] & Data) == 0;
  };
  for (Address at = range.start; at < range.end; ++at) {
    at += countClear<BodyId>(cells.owners.slice(at - cells.range.start, range.end - at),
                             [](BodyId id) { return BodyId{id == unclaimed}; });
    const Address first = at;
    while (at < range.end && isOpen(at))
      ++at;
    if (at != first)
      result.push_back({first, at});
  }
  return result;
}

std::vector<AddressRange> CodeMap::sliceAtStarts() const {
  std::vector<AddressRange> slices;
  for (const Cells &cells : regions)
    for (AddressRange rest = cells.range; rest.start < rest.end; rest.start = slices.back().end) {
      Address end = rest.start + std::min(sliceSize, rest.size()) - 1;
      do
        end = neighbourhoodOf(end).end;
      while (end < rest.end && ownerOf(end) == unclaimed);
      slices.push_back({rest.start, end});
    }
  return slices;
}

llvm::MutableArrayRef<BodyId> CodeMap::ownersOf(AddressRange range) {
  const Cells *cells = cellsAt(range.start);
  if (!cells)
    return {};
  return cells->owners.drop_front(range.start - cells->range.start).take_front(range.size());
}

void CodeMap::faultIn() const {
  // No other thread can grow its heap during one call.
  constexpr std::size_t step = 1 << 20;
  for (std::size_t done = 0; done < memory.allocatedSize(); done += step)
    madvise(static_cast<char *>(memory.base()) + done,
            std::min(step, memory.allocatedSize() - done), MADV_POPULATE_WRITE);
}

void CodeMap::leaveToCompiler(AddressRange range) { std::ranges::fill(ownersOf(range), compiler); }

bool CodeMap::outranks(BodyId challenger, BodyId holder, Address address) const {
  if (holder <= compiler)
    return holder == unclaimed;
  const auto rank = [&](BodyId id) {
    const Body &body = claims[id].body;
    const Address start = claims[claims[id].function].body.start.address;
    const bool isKnown = body.rules[body.spanAt(address)->rule].unknown != Reason::Contradictory;
    return std::tuple(isKnown, start <= address, start <= address ? start : 0);
  };
  return rank(challenger) > rank(holder);
}

BodyId CodeMap::add(Body body, BodyId function) {
  const BodyId id = claims.size();
  if (function != unclaimed)
    claims[function].parts.push_back(id);
  const Claim &added = claims.emplace_back(std::move(body), function == unclaimed ? id : function);
  for (const Span &span : added.body.spans) {
    const llvm::MutableArrayRef<BodyId> owners = ownersOf(span.range);
    if (countClear<BodyId>(owners, std::identity()) == owners.size()) {
      std::ranges::fill(owners, id);
      continue;
    }
    BodyId holder = unclaimed;
    bool wins = true;
    Address address = span.range.start;
    for (BodyId &owner : owners) {
      if (owner != holder) {
        holder = owner;
        wins = outranks(id, holder, address);
      }
      if (wins)
        owner = id;
      ++address;
    }
  }
  for (const AddressRange &range : added.body.data)
    markAll(range, Data);
  tables.insert(added.body.tables.begin(), added.body.tables.end());
  for (const CodeAddress &pointer : added.body.pointers)
    mark(pointer.address, pointerMark(pointer.mode));
  return id;
}

void CodeMap::retract(BodyId id) {
  ++retracted;
  for (const Span &span : claims[id].body.spans)
    std::ranges::replace(ownersOf(span.range), id, unclaimed);
  claims[id].body.spans.clear();
  claims[id].body.donors.clear();
  for (const BodyId part : std::exchange(claims[id].parts, {}))
    retract(part);
}

} // namespace clew
