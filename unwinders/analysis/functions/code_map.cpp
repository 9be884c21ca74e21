#include "unwinders/analysis/functions/code_map.h"

namespace clew {

CodeMap::CodeMap(const Image &image) : claims(compiler + 1) {
  // For a large image this touches no page, since fresh ones are zeros already.
  memory.reset(static_cast<std::uint8_t *>(std::calloc(image.sizeOfCode(), 1)));
  std::uint8_t *marks = memory.get();
  if (!marks)
    return;
  for (const Region &region : image.regions)
    if (const std::size_t size = region.bytes.size(); region.isCode)
      regions.push_back({region.range(),
                         std::make_unique<Owners>(region.range()),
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
    starts.insert(starts.end(), address);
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

Owners::Run CodeMap::firstRunOf(AddressRange range) const {
  const Cells *cells = cellsAt(range.start);
  if (!cells)
    return {range};
  return cells->owners->firstRunOf({range.start, std::min(range.end, cells->range.end)});
}

Address CodeMap::findMark(AddressRange range, unsigned marks) const {
  const Cells *cells = cellsAt(range.start);
  if (!cells || range.start >= range.end)
    return range.end;
  const auto all =
      cells->marks.drop_front(range.start - cells->range.start).take_front(range.size());
  std::size_t clear = 0;
  // Eight at a time.
  while (clear + 8 <= all.size() &&
         (llvm::support::endian::read64le(&all[clear]) & marks * 0x0101010101010101ULL) == 0)
    clear += 8;
  while (clear < all.size() && (all[clear] & marks) == 0)
    ++clear;
  return clear == all.size() ? range.end : range.start + clear;
}

const Rule *CodeMap::ruleAt(Address address) const {
  static const Rule compilers = Rule::unknownBecause(Reason::Unreached);
  const BodyId owner = ownerOf(address);
  if (owner <= compiler)
    return owner == compiler ? &compilers : nullptr;
  const Body &body = claims[owner].body;
  return body.rules[body.spanAt(address)->rule];
}

std::vector<AddressRange> CodeMap::gapsIn(AddressRange range) const {
  std::vector<AddressRange> result;
  const Cells *cells = cellsAt(range.start);
  while (cells && range.start < range.end) {
    AddressRange free = cells->owners->firstFreeIn(range);
    range.start = free.end;
    while (free.start < free.end) {
      const Address data = findMark(free, Data);
      if (data != free.start)
        result.push_back({free.start, data});
      free.start = data + 1;
    }
  }
  return result;
}

std::vector<AddressRange> CodeMap::sliceAtStarts() const {
  constexpr Address sliceSize = 1 << 18;
  std::vector<AddressRange> slices;
  for (const Cells &cells : regions)
    for (AddressRange rest = cells.range; rest.start < rest.end; rest.start = slices.back().end) {
      Address end = rest.start + std::min(sliceSize, rest.size()) - 1;
      do
        end = neighbourhoodOf(end).end;
      while (end < rest.end && !isClaimed(end));
      slices.push_back({rest.start, end});
    }
  return slices;
}

void CodeMap::share(AddressRange range, llvm::function_ref<BodyId(const Owners::Run &)> decide) {
  const Cells *cells = cellsAt(range.start);
  if (!cells)
    return;
  range.end = std::min(range.end, cells->range.end);
  while (range.start < range.end) {
    const Owners::Run run = cells->owners->firstRunOf(range);
    if (const BodyId owner = decide(run); owner != run.owner)
      cells->owners->give(run.range, owner);
    range.start = run.range.end;
  }
}

void CodeMap::leaveToCompiler(AddressRange range) {
  share(range, [](const Owners::Run &) { return compiler; });
}

bool CodeMap::outranks(BodyId challenger, BodyId holder, Address address) const {
  if (holder <= compiler)
    return holder == unclaimed;
  const auto rank = [&](BodyId id) {
    const Body &body = claims[id].body;
    const Address start = claims[claims[id].function].body.start.address;
    const bool isPlain = body.rules[body.spanAt(address)->rule]->unknown != Reason::Contradictory;
    return std::tuple(isPlain, start <= address, start <= address ? start : 0);
  };
  return rank(challenger) > rank(holder);
}

bool CodeMap::isFree(AddressRange range) const {
  return !isClaimed(range.start) && cellsAt(range.start) && firstRunOf(range).range == range;
}

BodyId CodeMap::add(Body body, BodyId function) {
  const BodyId id = claims.size();
  if (function != unclaimed)
    claims[function].parts.push_back(id);
  const Claim &added = claims.emplace_back(std::move(body), function == unclaimed ? id : function);
  const auto contest = [&](const Owners::Run &run) {
    return outranks(id, run.owner, run.range.start) ? id : run.owner;
  };
  for (llvm::ArrayRef<Span> rest = added.body.spans; !rest.empty();) {
    const auto *last = std::ranges::adjacent_find(
        rest, [](const Span &one, const Span &next) { return one.range.end != next.range.start; });
    const llvm::ArrayRef<Span> run = rest.take_front(last - rest.begin() + 1);
    rest = rest.drop_front(run.size());
    if (const AddressRange whole{run.front().range.start, run.back().range.end}; isFree(whole))
      share(whole, contest);
    else
      for (const Span &span : run)
        share(span.range, contest);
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
    share(span.range,
          [=](const Owners::Run &run) { return run.owner == id ? unclaimed : run.owner; });
  claims[id].body.spans.clear();
  claims[id].body.openEdges.clear();
  for (const BodyId part : std::exchange(claims[id].parts, {}))
    retract(part);
}

} // namespace clew
