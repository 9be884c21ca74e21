#include "unwinders/analysis/functions/gap_reader.h"

#include "unwinders/analysis/machine/rule_reader.h"

namespace clew {
namespace {

/// How far a gap's neighbours are looked for, past padding and data.
constexpr Address maxDistance = 4096;
constexpr unsigned maxEdgesTried = 4;

bool isConfirmed(const Body &body) {
  return body.evidence.isConsistent() && body.evidence.confirmations != 0;
}

unsigned breachesOf(const Body &body) {
  return body.evidence.oddities + body.evidence.losesRegisters;
}

bool isPlausible(const Body &body) {
  return body.evidence.isConsistent() && breachesOf(body) == 0 && !body.spans.empty();
}

/// Neither data nor the middle of a function builds a frame, takes it down again and returns. So
/// this excuses unusual instructions, breaches of the ABI, and clashes with earlier readings.
bool balancesFrame(const Body &body) {
  const Evidence &evidence = body.evidence;
  const auto isDeeper = [&](const Rule *rule) {
    return rule->isPlain() && rule->cfa != body.rules.front()->cfa;
  };
  return evidence.returns && evidence.contradictions == evidence.clashes && evidence.invalid == 0 &&
         !evidence.popsTooMuch && llvm::any_of(body.rules, isDeeper);
}

/// Only a function's own prologue saves the link register. One that never returns need not go on
/// to save the others.
bool savesLinkRegister(const Body &body, const Architecture &abi) {
  return abi.hasLinkRegister() && body.evidence.isConsistent() && body.evidence.oddities == 0 &&
         llvm::any_of(body.rules, [](const Rule *rule) {
           return rule->returnAddress.kind == Location::Kind::AtCfa;
         });
}

/// Where the straight run of code that `body` starts with ends.
Address endOfFirstRun(const Body &body) {
  Address end = body.start.address;
  for (const Span &span : body.spans)
    if (span.range.contains(end))
      end = span.range.end;
  return end;
}

/// Of the frames of `body`, that of the function that starts nearest below `address`.
const OpenEdge *frameBefore(Address address, const Body &body) {
  const auto distance = [&](const OpenEdge &edge) { return address - edge.origin.address.address; };
  const OpenEdge *nearest = nullptr;
  for (const OpenEdge &edge : body.openEdges)
    if (edge.kind == OpenEdge::Kind::Frame && (!nearest || distance(edge) < distance(*nearest)))
      nearest = &edge;
  return nearest;
}

class GapReader {
public:
  GapReader(Analyst &analyst, AddressRange gap, Standard standard)
      : analyst(analyst), map(analyst.map), abi(analyst.image.architecture), gap(gap),
        standard(standard) {}

  Reading read();
  bool isPadding();

private:
  void findNeighbours();
  bool skipPadding(CodeAddress &at);
  Reading readAt(CodeAddress at);
  std::optional<Body> attemptPart(CodeAddress at, BodyId function, bool mustBeConfirmed);
  std::vector<const OpenEdge *> edgesFor(CodeAddress at, BodyId function) const;
  const OpenEdge *frameFor(Address address, BodyId function) const;
  BodyId functionAt(Address address) const {
    const BodyId owner = map.ownerOf(address);
    return owner <= CodeMap::compiler ? CodeMap::unclaimed : map.claim(owner).function;
  }
  /// Whether no other function starts between `function` and `address`.
  bool isHomeOf(BodyId function, Address address) const;
  bool hasOpenFrame(BodyId function) const;
  bool isConfirmedByChance(const Body &body) const;
  bool hasFrame(const OpenEdge &edge) const {
    return edge.origin.state[abi.stackPointer] != Value::entry(abi.stackPointer);
  }

  Analyst &analyst;
  const CodeMap &map;
  const Architecture &abi;
  const AddressRange gap;
  const Standard standard;
  BodyId before = CodeMap::unclaimed;
  BodyId after = CodeMap::unclaimed;
  Mode modeBefore = Mode::Standard;
  const Rule *ruleBefore = nullptr;
};

void GapReader::findNeighbours() {
  const AddressRange region = analyst.image.regionAt(gap.start)->range();
  for (Address at = gap.start; at > region.start && gap.start - at < maxDistance; --at) {
    const BodyId owner = map.ownerOf(at - 1);
    if (owner > CodeMap::compiler) {
      modeBefore = map.claim(owner).body.spanAt(at - 1)->mode;
      ruleBefore = map.ruleAt(at - 1);
    }
    if (owner != CodeMap::unclaimed) {
      before = functionAt(at - 1);
      break;
    }
  }
  const Address end =
      map.firstRunOf({gap.start, std::min(region.end, gap.start + 4 * maxDistance)}).range.end;
  if (end < region.end && !map.has(end, CodeMap::Start))
    after = functionAt(end);
}

bool GapReader::isHomeOf(BodyId function, Address address) const {
  const Body &body = map.claim(function).body;
  const AddressRange home{map.neighbourhoodOf(address).start, address + 1};
  if (home.contains(body.start.address))
    return true;
  // A function that is only ever tail-called is in its caller's body, with a frame of its own.
  const OpenEdge *frame = frameBefore(address, body);
  return frame && home.contains(frame->origin.address.address);
}

bool GapReader::skipPadding(CodeAddress &at) {
  at.address = llvm::alignTo(at.address, abi.alignmentOf(at.mode));
  while (at.address < gap.end) {
    const Instruction *instruction = analyst.decoder.decode(at);
    // A lone zero byte would swallow the first byte of what follows it.
    const bool isZero =
        abi.alignmentOf(at.mode) == 1 && analyst.image.readInteger(at.address, 1) == 0;
    if (!isZero && (!instruction || !instruction->isPadding))
      return true;
    at.address += isZero ? 1 : instruction->size;
  }
  return false;
}

/// A body holds the frames of the functions that only it tail-calls, too. The one that is meant
/// fits the code before the gap. An address alone does not tell, least of all among cold code.
const OpenEdge *GapReader::frameFor(Address address, BodyId function) const {
  const auto fit = [&](const OpenEdge &edge) -> std::pair<std::ptrdiff_t, bool> {
    if (function != before || !ruleBefore || !ruleBefore->isPlain())
      return {};
    const State &state = edge.origin.state;
    const auto holds = [&](const SavedRegister &saved) {
      return proves(state, saved.reg, saved.location, abi);
    };
    return {llvm::count_if(ruleBefore->saved, holds), proves(state, ruleBefore->cfa, abi)};
  };
  const Body &body = map.claim(function).body;
  const OpenEdge *best = frameBefore(address, body);
  for (const OpenEdge &edge : body.openEdges)
    if (edge.kind == OpenEdge::Kind::Frame && &edge != best && fit(edge) > fit(*best))
      best = &edge;
  return best;
}

std::vector<const OpenEdge *> GapReader::edgesFor(CodeAddress at, BodyId function) const {
  std::vector<const OpenEdge *> openEdges;
  const auto collect = [&](BodyId id) {
    for (const OpenEdge &edge : map.claim(id).body.openEdges) {
      const Address from = edge.origin.address.address;
      if (edge.kind == OpenEdge::Kind::DeadEnd ? from >= gap.start && from <= at.address
                                               : edge.kind == OpenEdge::Kind::Jump)
        openEdges.push_back(&edge);
    }
  };
  collect(function);
  for (const BodyId part : llvm::ArrayRef(map.claim(function).parts).take_back(maxEdgesTried))
    collect(part);
  if (const OpenEdge *frame = frameFor(at.address, function))
    openEdges.push_back(frame);
  // A jump without a frame is usually a tail call, and explains nothing.
  std::ranges::stable_sort(openEdges, {}, [&](const OpenEdge *edge) {
    if (edge->kind == OpenEdge::Kind::Jump)
      return hasFrame(*edge) ? 0 : 3;
    return edge->kind == OpenEdge::Kind::Frame ? 1 : 2;
  });
  openEdges.resize(std::min<std::size_t>(openEdges.size(), maxEdgesTried));
  return openEdges;
}

std::optional<Body> GapReader::attemptPart(CodeAddress at, BodyId function, bool mustBeConfirmed) {
  std::optional<Body> plausible;
  for (const OpenEdge *edge : edgesFor(at, function)) {
    Origin origin = edge->origin;
    origin.address = at;
    Body body = analyst.attempt(origin);
    if (const RegisterSet unsaved = body.evidence.savesAgain; !unsaved.empty()) {
      for (const Register reg : unsaved)
        origin.state.unsave(reg);
      body = analyst.attempt(origin);
    }
    // Solve backwards: the way out says where the stack pointer must have been.
    if (const std::int64_t error = body.evidence.stackError.value_or(0); error != 0) {
      origin.state.registers[abi.stackPointer].offset -= error;
      body = analyst.attempt(origin);
    }
    if (isConfirmed(body))
      return body;
    if (mustBeConfirmed || !body.evidence.isConsistent() || body.spans.empty() ||
        (plausible && breachesOf(body) >= breachesOf(*plausible)))
      continue;
    // The frame between calls may not be that of the call that leads here.
    if (edge->kind == OpenEdge::Kind::Frame && abi.pushesArguments() && !balancesFrame(body))
      for (Span &span : body.spans)
        if (body.rules[span.rule]->cfa.base == abi.stackPointer)
          span.basis = Basis::OpenDepth;
    plausible = std::move(body);
  }
  return plausible;
}

Reading GapReader::readAt(CodeAddress at) {
  Body alone = analyst.attemptFunction(at);
  Address next = endOfFirstRun(alone);
  // What may yet be accepted whole is not to be tried in pieces meanwhile.
  if (isPlausible(alone) || savesLinkRegister(alone, abi)) {
    for (const Span &span : alone.spans)
      if (gap.contains(span.range.start))
        next = std::max(next, span.range.end);
    for (const AddressRange &pool : merged(alone.data))
      if (pool.start <= llvm::alignTo(next, abi.pointerSize))
        next = std::max(next, pool.end);
  }
  const BodyId rejoined = alone.evidence.rejoins ? functionAt(*alone.evidence.rejoins) : 0;
  const bool isAtHome = before != CodeMap::unclaimed && isHomeOf(before, at.address) &&
                        !map.has(at.address, CodeMap::Boundary);
  const bool isInterior = isAtHome && before == after;
  const auto byItself = [&](bool isPart) {
    return Reading{std::move(alone), isPart ? before : CodeMap::unclaimed};
  };
  const bool continuesNeighbour = isInterior || (isAtHome && rejoined == before);
  if ((isConfirmed(alone) && isPlausible(alone)) || balancesFrame(alone))
    return byItself(continuesNeighbour);
  if (alone.spans.empty())
    return {.next = next};

  for (const BodyId function : {rejoined == before ? CodeMap::unclaimed : rejoined, before})
    if (function != CodeMap::unclaimed)
      if (std::optional<Body> part = attemptPart(at, function, true))
        return {std::move(part), function};
  if (standard == Standard::Confirmed)
    return {.next = next};

  // A function that never returns is told from a part by keeping to the ABI on its own.
  const bool mayBeFunction = isPlausible(alone) || savesLinkRegister(alone, abi);
  const bool hasPrologue = alone.rules.size() > 1;
  // Where no register need be saved, an exception handler keeps to the ABI as well as any function.
  const bool mayBeHandler = isInterior && map.has(at.address, CodeMap::Collected);
  if (mayBeFunction && !mayBeHandler &&
      (hasPrologue || (!isInterior && map.has(at.address, CodeMap::pointerMark(at.mode)))))
    return byItself(false);
  const bool mayBeFarPart =
      standard == Standard::Adjacent && !mayBeFunction && !map.has(at.address, CodeMap::Boundary);
  if (before != CodeMap::unclaimed && (isAtHome || mayBeFarPart))
    if (std::optional<Body> part = attemptPart(at, before, false);
        part && (isAtHome || isPlausible(*part)))
      if (!mayBeFunction || isInterior || alone.evidence.openJumps == 0 || hasOpenFrame(before))
        return {std::move(part), before};
  // Calls with no frame may be cold code, which a landing pad is about to lead to.
  const bool mayWait = standard == Standard::Unrivalled && !hasPrologue && !alone.callees.empty();
  if ((mayBeFunction && !mayWait) || isConfirmed(alone))
    return byItself(continuesNeighbour);
  return {.next = next};
}

/// Whether `function` makes a jump to somewhere unknown while it has a frame.
bool GapReader::hasOpenFrame(BodyId function) const {
  return llvm::any_of(map.claim(function).body.openEdges, [&](const OpenEdge &edge) {
    return edge.kind == OpenEdge::Kind::Jump && hasFrame(edge);
  });
}

/// Code read in the wrong mode soon comes to a short branch, which may land on any neighbour.
bool GapReader::isConfirmedByChance(const Body &body) const {
  const bool jumpsAway = !body.tailCallees.empty() || body.evidence.rejoins;
  return jumpsAway && body.rules.size() == 1 &&
         !map.has(body.start.address, CodeMap::pointerMark(body.start.mode));
}

bool GapReader::isPadding() {
  CodeAddress standard{gap.start, Mode::Standard};
  CodeAddress compressed{gap.start, Mode::Compressed};
  return !skipPadding(standard) && !(abi.hasModeBit && skipPadding(compressed));
}

Reading GapReader::read() {
  findNeighbours();
  CodeAddress at{gap.start, modeBefore};
  if (!skipPadding(at))
    return {.next = gap.end};
  CodeAddress other{at.address, at.mode == Mode::Standard ? Mode::Compressed : Mode::Standard};
  const bool hasOther = abi.hasModeBit && skipPadding(other);
  if (hasOther && map.has(other.address, CodeMap::pointerMark(other.mode)) &&
      !map.has(at.address, CodeMap::pointerMark(at.mode)))
    std::swap(at, other);

  Reading reading = readAt(at);
  if (hasOther && (!reading.body || !isConfirmed(*reading.body)))
    if (Body body = analyst.attemptFunction(other);
        isConfirmed(body) && isPlausible(body) && !isConfirmedByChance(body))
      reading = {std::move(body)};
  if (reading.body)
    reading.next = endOfFirstRun(*reading.body);
  if (reading.body && !isConfirmed(*reading.body) && !balancesFrame(*reading.body))
    for (Span &span : reading.body->spans)
      if (span.basis != Basis::OpenDepth)
        span.basis = Basis::GapReading;
  // A misreading may have run over the start of real code.
  const unsigned pointers =
      standard == Standard::Confirmed ? 0 : CodeMap::PointedTo | CodeMap::PointedToAsCompressed;
  if (!reading.body)
    reading.next = map.findMark({at.address + 1, reading.next}, pointers | CodeMap::Boundary);
  reading.next = std::max(reading.next, std::min(at.address, other.address) + 1);
  return reading;
}

} // namespace

Reading readGap(Analyst &analyst, AddressRange gap, Standard standard) {
  return GapReader(analyst, gap, standard).read();
}

bool isPadding(Analyst &analyst, AddressRange gap) {
  return GapReader(analyst, gap, {}).isPadding();
}

Reading readPointer(Analyst &analyst, CodeAddress pointer) {
  Body body = analyst.attemptPointer(pointer);
  if (!isConfirmed(body) || !isPlausible(body) || body.evidence.rejoins)
    return {};
  return {std::move(body)};
}

} // namespace clew
