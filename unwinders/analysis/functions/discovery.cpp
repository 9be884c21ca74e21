#include "unwinders/analysis/functions/discovery.h"

#include "unwinders/analysis/functions/data_pointers.h"
#include "unwinders/analysis/functions/naming.h"

namespace clew {
namespace {

/// Less work than this is not worth waking a thread for.
constexpr std::size_t minParallelItems = 8;

/// Compilers name the split-off part of `f` `f.cold` or `f.cold.N`. It is not entered by a call.
bool isColdPart(llvm::StringRef name) { return name.ends_with(".cold") || name.contains(".cold."); }

template <class Item> std::vector<Item> takeSorted(std::vector<Item> &items) {
  std::vector<Item> result = std::exchange(items, {});
  std::ranges::sort(result);
  result.erase(std::unique(result.begin(), result.end()), result.end());
  return result;
}

} // namespace

Discovery::Discovery(const Image &image, const RecoveryOptions &options, CodeMap &map,
                     Workers &workers, Progress &progress)
    : image(image), options(options), map(map), workers(workers), progress(progress),
      scope(options.only.value_or(AddressRange{0, ~Address{0}})),
      summaries(image, markStartsAndPointers()) {
  for (std::size_t worker = 0; worker < workers.size(); ++worker)
    analysts.emplace_back(image, map, workers.workspaceOf(worker), summaries, options);
}

std::optional<CodeAddress> Discovery::run() {
  const std::optional<CodeAddress> main = findMain(analysts[0]);
  if (main)
    addStart(*main);
  followCalls();
  followPointers();
  reviseGuessedTables();
  sweepGaps(Standard::Confirmed);
  if (reviseGuessedTables())
    sweepGaps(Standard::Confirmed);
  sweepGaps(Standard::Unrivalled);
  sweepGaps(Standard::Adjacent);
  return main;
}

void Discovery::forEach(std::size_t count, llvm::function_ref<void(Analyst &, std::size_t)> work) {
  workers.forEach(count, minParallelItems,
                  [&](std::size_t worker, std::size_t item) { work(analysts[worker], item); });
}

void Discovery::countAsDone(const Body &body) {
  std::uint64_t bytes = 0;
  for (const Span &span : body.spans)
    bytes += span.range.size();
  progress.add(bytes);
}

std::vector<Address> Discovery::markStartsAndPointers() {
  std::vector<Address> starts;
  DataPointers inData;
  workers.forEach(2, 1, [&](std::size_t worker, std::size_t task) {
    if (task == 0)
      starts = markWhatTheFileSays();
    else
      inData = findPointersInData(image, map.bounds(), workers.workspaceOf(worker).decoder);
  });
  for (const AddressRange &range : inData.mappedCode)
    map.markAll(range, CodeMap::Collected);
  pointers = std::move(inData.targets);
  for (const CodeAddress &pointer : pointers)
    map.mark(pointer.address, CodeMap::pointerMark(pointer.mode));
  return starts;
}

std::vector<Address> Discovery::markWhatTheFileSays() {
  std::vector<Address> starts;
  for (const AddressRange &range : options.compilerCovered) {
    map.leaveToCompiler(range);
    map.mark(range.start, CodeMap::Start);
    map.mark(range.end, CodeMap::Boundary);
    starts.push_back(range.start);
  }
  for (const Symbol &symbol : image.symbols) {
    map.mark(symbol.start.address, CodeMap::Boundary);
    if (symbol.size != 0)
      map.mark(symbol.start.address + symbol.size, CodeMap::Boundary);
    if (!isColdPart(symbol.name))
      addStart(symbol.start);
    starts.push_back(symbol.start.address);
  }
  if (image.entryPoint)
    addStart(*image.entryPoint);
  for (const CodeAddress &callee : image.loaderCallees)
    addStart(callee);
  for (const CodeAddress &start : pending)
    starts.push_back(start.address);
  return takeSorted(starts);
}

void Discovery::addStart(CodeAddress start) {
  const BodyId owner = map.ownerOf(start.address);
  if (map.has(start.address, CodeMap::Start) || owner == CodeMap::compiler)
    return;
  map.mark(start.address, CodeMap::Start);
  if (owner != CodeMap::unclaimed) {
    const BodyId function = map.claim(owner).function;
    const CodeAddress theirs = map.claim(function).body.start;
    if (theirs == start)
      return;
    // Whatever ran into this function with a frame of its own went wrong, and may now do better.
    if (*map.ruleAt(start.address) != Rule::atEntry(image.architecture) ||
        theirs.address == start.address) {
      map.retract(function);
      if (theirs.address != start.address)
        pending.push_back(theirs);
    }
  }
  pending.push_back(start);
}

void Discovery::addTailCallee(CodeAddress callee) {
  // A cold part without a frame jumps back into the middle of its function in just the same way.
  const Rule *rule = map.ruleAt(callee.address);
  if (rule && *rule == Rule::atEntry(image.architecture))
    map.mark(callee.address, CodeMap::TailCalled);
  else if (!rule)
    addStart(callee);
}

void Discovery::add(Body body, BodyId function) {
  const Body &added = map.claim(map.add(std::move(body), function)).body;
  llvm::append_range(pointers, added.pointers);
  llvm::copy_if(added.callees, std::back_inserter(callees),
                [&](CodeAddress callee) { return !map.has(callee.address, CodeMap::Start); });
  llvm::append_range(tailCallees, added.tailCallees);
}

void Discovery::followCalls() {
  for (;;) {
    for (const CodeAddress &callee : takeSorted(callees))
      addStart(callee);
    // Tail calls wait until the calls are exhausted, when more of the code they might be in is
    // known.
    if (pending.empty())
      for (const CodeAddress &callee : takeSorted(tailCallees))
        addTailCallee(callee);
    std::erase_if(pending, [&](CodeAddress start) { return !scope.contains(start.address); });
    const std::vector<CodeAddress> wave = takeSorted(pending);
    if (wave.empty())
      return;
    std::vector<Body> bodies(wave.size());
    forEach(wave.size(), [&](Analyst &analyst, std::size_t i) {
      Body &body = bodies[i] = analyst.analyse(wave[i]);
      countAsDone(body);
      // Most are known, and this spares the one thread that adds the bodies.
      std::erase_if(body.callees,
                    [&](CodeAddress to) { return map.has(to.address, CodeMap::Start); });
      body.callees.shrink_to_fit();
    });
    for (Body &body : bodies)
      add(std::move(body));
  }
}

void Discovery::addReadings(std::vector<Reading> &readings) {
  // A reading that another one leads into is only a piece of that one.
  std::map<Address, Reading *> byStart;
  for (Reading &reading : readings)
    if (reading.body)
      byStart.emplace(reading.body->start.address, &reading);
  for (Reading &reading : readings) {
    if (!reading.body)
      continue;
    for (const Span &span : reading.body->spans)
      for (auto other = byStart.lower_bound(span.range.start);
           other != byStart.end() && other->first < span.range.end; ++other)
        if (other->second != &reading)
          other->second->body.reset();
  }
  for (Reading &reading : readings)
    if (reading.body && !map.has(reading.body->start.address, CodeMap::Data)) {
      countAsDone(*reading.body);
      add(std::move(*reading.body), reading.function);
    }
  followCalls();
}

void Discovery::followPointers() {
  while (!pointers.empty()) {
    std::erase_if(pointers, [&](CodeAddress pointer) {
      return !scope.contains(pointer.address) || map.isClaimed(pointer.address) ||
             map.has(pointer.address, CodeMap::Data);
    });
    const std::vector<CodeAddress> wave = takeSorted(pointers);
    std::vector<Reading> readings(wave.size());
    forEach(wave.size(),
            [&](Analyst &analyst, std::size_t i) { readings[i] = readPointer(analyst, wave[i]); });
    addReadings(readings);
  }
}

/// A table of unknown length may have been read on into a table or a function that was not known
/// then.
bool Discovery::reviseGuessedTables() {
  const auto overran = [&](AddressRange table) {
    return map.hasTableIn({table.start + 1, table.end});
  };
  for (BodyId id = CodeMap::compiler + 1, end = map.endOfIds(); id < end; ++id) {
    const Body &body = map.claim(id).body;
    if (!body.assumesExtent || body.spans.empty() || map.claim(id).function != id)
      continue;
    const bool leavesHome =
        map.has(body.start.address, CodeMap::Start) &&
        body.spans.back().range.end > map.neighbourhoodOf(body.start.address).end;
    if (!leavesHome && llvm::none_of(body.guessedTables, overran))
      continue;
    pending.push_back(body.start);
    map.retract(id);
  }
  const bool hasRetracted = !pending.empty();
  followCalls();
  return hasRetracted;
}

std::vector<AddressRange> Discovery::findGaps() {
  // Gaps only shrink, until something is taken back.
  const bool mayHaveGrown = std::exchange(retractionsSeen, map.retractions()) != map.retractions();
  std::vector<AddressRange> slices = std::move(latestGaps);
  if (mayHaveGrown)
    slices = options.only ? std::vector{scope} : map.sliceAtStarts();
  std::vector<std::vector<AddressRange>> found(slices.size());
  forEach(slices.size(), [&](Analyst &analyst, std::size_t i) {
    llvm::copy_if(map.gapsIn(slices[i]), std::back_inserter(found[i]),
                  [&](AddressRange gap) { return !isPadding(analyst, gap); });
  });
  latestGaps.clear();
  for (const std::vector<AddressRange> &some : found)
    llvm::append_range(latestGaps, some);
  return latestGaps;
}

/// Looking through all of a long gap after each function would take quadratic time. So once a gap
/// has gone on for a while, it is taken to reach the end of `range`.
void Discovery::appendGaps(AddressRange range, std::vector<AddressRange> &gaps) const {
  constexpr Address longGap = 1024;
  while (range.start < range.end) {
    const AddressRange window{range.start, range.start + std::min(2 * longGap, range.size())};
    range.start = window.end;
    for (const AddressRange &gap : map.gapsIn(window)) {
      const bool isCut = gap.end == window.end && window.end != range.end;
      if (isCut && gap.size() > longGap)
        return gaps.push_back({gap.start, range.end});
      if (isCut)
        range.start = gap.start;
      else
        gaps.push_back(gap);
    }
  }
}

void Discovery::sweepGaps(Standard standard) {
  std::vector<AddressRange> gaps = findGaps();
  while (!gaps.empty() && !progress.isInterrupted()) {
    std::vector<Reading> readings(gaps.size());
    forEach(gaps.size(), [&](Analyst &analyst, std::size_t i) {
      readings[i] = readGap(analyst, gaps[i], standard);
    });
    addReadings(readings);
    std::vector<AddressRange> rest;
    for (const auto [gap, reading] : llvm::zip(gaps, readings))
      appendGaps({reading.next, gap.end}, rest);
    gaps = std::move(rest);
  }
}

} // namespace clew
