#include "unwinders/analysis/solver/recorder.h"

#include "unwinders/analysis/machine/rule_reader.h"
#include "unwinders/analysis/solver/workspace.h"

namespace clew {
namespace {

constexpr unsigned maxOpenEdges = 8;
/// A dispatcher's body takes in every function that only it tail-calls.
constexpr unsigned maxFrames = 256;
constexpr unsigned maxDepths = 32;
constexpr unsigned blockWeight = 8;
/// How far back a rule is looked for before it is stored again.
constexpr unsigned recentRules = 24;

} // namespace

void Recorder::enter(Provenance entered, Address from) {
  current = entered;
  previous.address = from;
  isBlockStart = true;
  machine.touchedFrame = !entered.stillHolds;
}

Provenance Recorder::provenanceOf(const State &entered, const State &brought) const {
  Provenance result = current;
  result.stillHolds = !machine.touchedFrame && !counted && entered.hasFrameOf(brought);
  return result;
}

std::uint32_t Recorder::intern(const Rule &rule) {
  const Rule *shared = workspace.intern(rule);
  const std::size_t count = body.rules.size();
  for (std::size_t back = 1; back <= std::min<std::size_t>(count, recentRules); ++back)
    if (body.rules[count - back] == shared)
      return count - back;
  body.rules.push_back(shared);
  const auto isLost = [](const SavedRegister &saved) {
    return saved.location.kind == Location::Kind::Lost;
  };
  Evidence &evidence = body.evidence;
  evidence.oddities += rule.unknown == Reason::ReturnAddressLost;
  evidence.losesRegisters |= llvm::any_of(rule.saved, isLost);
  evidence.popsTooMuch |=
      rule.cfa.base == machine.abi.stackPointer && !rule.cfa.isIndirect && rule.cfa.offset < 0;
  return count;
}

Rule Recorder::read(const State &state) const {
  Rule rule = readRule(state, machine.abi, registerUse);
  if (counted && hasLostStackPointer(rule))
    rule = counted->ruleFor(state, machine.abi, registerUse);
  return rule;
}

void Recorder::update(const Rule &rule) {
  if (current.rule == Provenance::noRule || *body.rules[current.rule] != rule)
    current = {intern(rule), previous.address, current.home, false, current.basis};
  if (current.basis != Basis::Proved && rule.cfa.base != machine.abi.stackPointer)
    settlePops();
}

void Recorder::infer(Basis basis) {
  if (current.basis != Basis::DeadCall &&
      (current.basis != Basis::OpenDepth || basis == Basis::Proved))
    current.basis = basis;
  machine.touchedFrame = true;
}

void Recorder::settlePops() {
  if (llvm::is_contained({Basis::PopSplit, Basis::PopByAlignment, Basis::OpenDepth}, current.basis))
    infer(Basis::Proved);
}

void Recorder::startSpan(CodeAddress at, unsigned size, const State &state,
                         const State *alternative) {
  const Architecture &abi = machine.abi;
  const bool mayHaveMoved = machine.touchedFrame || isBlockStart;
  if (machine.touchedFrame) {
    Rule rule = read(state);
    if (alternative && rule != read(*alternative)) {
      State either = state;
      either.join(*alternative, abi.stackPointer, at.address);
      rule = read(either);
      if (!rule.givesCaller())
        rule.unknown = Reason::DependsOnFlags;
    }
    update(rule);
    machine.touchedFrame = alternative != nullptr;
  }
  if (mayHaveMoved && abi.pushesArguments()) {
    const Value &top = state[abi.stackPointer];
    const std::int64_t offset = top.isEntryOf(abi.stackPointer) ? top.offset : 0;
    auto &depths = frames[current.home].depths;
    depth = depths.size() < maxDepths || depths.contains(offset) ? &depths[offset] : nullptr;
  }
  // Arguments are seldom left on the stack across a join, so the start of a block counts for more.
  if (depth)
    *depth += isBlockStart ? blockWeight : 1;
  isBlockStart = false;
  const std::uint8_t note = inspector ? inspector(at.address, state, *body.rules[current.rule]) : 0;
  append(
      {{at.address, at.address + size}, current.cause, current.rule, note, at.mode, current.basis});
  previous = at;
}

void Recorder::append(const Span &span) {
  Span *last = body.spans.empty() ? nullptr : &body.spans.back();
  if (last && last->range.end == span.range.start && last->rule == span.rule &&
      last->cause == span.cause && last->note == span.note && last->mode == span.mode &&
      last->basis == span.basis)
    last->range.end = span.range.end;
  else
    body.spans.push_back(span);
}

void Recorder::call(const State &state) {
  if (!machine.touchedFrame && !inspector)
    return;
  update(read(state));
  Span during = body.spans.back();
  const std::uint8_t note =
      inspector ? inspector(during.range.end - 1, state, *body.rules[current.rule]) : 0;
  if (during.rule == current.rule && during.note == note)
    return;
  during.range.start = body.spans.back().range.end = previous.address + 1;
  during.note = note;
  during.rule = current.rule;
  during.cause = current.cause;
  append(during);
}

void Recorder::addOpenEdge(OpenEdge::Kind kind, CodeAddress address, const State &state) {
  const Register sp = machine.abi.stackPointer;
  const auto isAlike = [&](const OpenEdge &other) {
    return other.kind == kind && other.origin.state[sp] == state[sp];
  };
  if (kind == OpenEdge::Kind::Jump && llvm::any_of(body.openEdges, isAlike))
    return;
  if (llvm::count_if(body.openEdges, [&](const OpenEdge &other) { return other.kind == kind; }) >=
      (kind == OpenEdge::Kind::Frame ? maxFrames : maxOpenEdges))
    return;
  Origin origin{address, state, registerUse};
  // The code that it stands in for may have run on since, and reused any register it had saved.
  for (const Slot &slot : state.slots)
    if (isSave(slot) && state[slot.value.tag()] == slot.value &&
        registerUse.written.contains(slot.value.tag()))
      origin.state.registers[slot.value.tag()] = {};
  origin.state.comparison = {};
  origin.state.guard = 0;
  body.openEdges.push_back({kind, std::move(origin)});
}

void Recorder::offerFrame(const State &state, bool isHelper) {
  const auto saves = llvm::count_if(state.slots, [&](const Slot &slot) { return isSave(slot); });
  const std::int64_t top = state[machine.abi.stackPointer].offset;
  const std::tuple rank(!isHelper, saves, isHelper ? -top : top);
  if (Frame &frame = frames[current.home]; !frame.state || rank > frame.rank) {
    frame.state = std::make_unique<State>(state);
    frame.rank = rank;
  }
}

/// Where arguments are pushed, calls are deeper than the frame between them. That frame is the
/// aligned depth, below the saved registers, at which the function spends most of its time.
void Recorder::addFrameEdge(Address home, Frame &frame) {
  const Architecture &abi = machine.abi;
  State &state = *frame.state;
  const auto &depths = frame.depths;
  if (Value &top = state.registers[abi.stackPointer];
      top.isEntryOf(abi.stackPointer) && abi.pushesArguments()) {
    std::int64_t lowestSave = 0;
    for (const Slot &slot : state.slots)
      if (isSave(slot))
        lowestSave = std::min(lowestSave, slot.address.offset);
    const std::int64_t atCall = top.offset;
    for (const auto &[offset, weight] : depths)
      if (offset > atCall && offset <= lowestSave && (offset - atCall) % abi.stackAlignment == 0 &&
          (top.offset == atCall ? 2 * weight : weight) > depths.lookup(top.offset))
        top.offset = offset;
  }
  for (const Register reg : abi.calleeSaved - abi.framePointers - RegisterSet{abi.globalPointer})
    if (!state[reg].isEntryOf(reg))
      state.registers[reg] = {};
  addOpenEdge(OpenEdge::Kind::Frame, {home == 0 ? body.start.address : home, body.start.mode},
              state);
}

void Recorder::finish() {
  for (auto &[home, frame] : frames)
    if (frame.state)
      addFrameEdge(home, frame);
  std::vector<Span> &spans = workspace.spans = std::exchange(body.spans, {});
  const auto startOf = [](const Span &span) { return span.range.start; };
  if (!std::ranges::is_sorted(spans, {}, startOf))
    std::ranges::stable_sort(spans, {}, startOf);
  body.spans.reserve(spans.size());
  // An instruction is seen twice if it is both a delay slot and the target of a branch.
  for (Span &span : spans) {
    if (!body.spans.empty())
      span.range.start = std::max(span.range.start, body.spans.back().range.end);
    if (span.range.start < span.range.end)
      append(span);
  }
}

} // namespace clew
