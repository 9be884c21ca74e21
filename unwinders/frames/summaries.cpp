#include "unwinders/frames/summaries.h"

#include "unwinders/frames/helpers.h"

namespace clew {
namespace {

/// How long a chain of wrappers round a function that never returns is seen through.
constexpr int maxDepth = 5;
/// At this depth only inline helpers are recognised; any other callee is taken to obey the ABI.
constexpr int helpersOnly = -1;
/// From here down, a depth stands for reading the whole function, to learn what it spares. Its
/// callees are read at the next lower one.
constexpr int wholeFunction = -2;
constexpr int lastWholeFunction = wholeFunction - 4;

} // namespace

class Summaries::ProbeSurroundings final : public Surroundings {
public:
  ProbeSurroundings(Summaries &summaries, int depth, Workbench &bench)
      : summaries(summaries), depth(depth), bench(bench) {}

  Summary summaryOf(CodeAddress callee) override {
    return summaries.at(callee, depth < wholeFunction ? 0 : depth, bench);
  }
  RegisterSet sparedBy(CodeAddress callee) override {
    const bool mayRead = depth < wholeFunction && depth >= lastWholeFunction;
    return mayRead ? summaries.probe(callee, depth, bench).summary.spares : RegisterSet{};
  }
  bool isFunctionStart(Address address) const override {
    if (!recent.contains(address))
      recent = neighbourhoodOf(address);
    return address == recent.start;
  }
  AddressRange neighbourhoodOf(Address address) const override {
    const std::vector<Address> &starts = summaries.starts;
    const auto after = std::ranges::upper_bound(starts, address);
    return {after == starts.begin() ? 0 : *std::prev(after),
            after == starts.end() ? UINT64_MAX : *after};
  }

private:
  Summaries &summaries;
  int depth;
  Workbench &bench;
  mutable AddressRange recent;
};

Summary Summaries::of(CodeAddress callee, Workbench &bench) { return at(callee, maxDepth, bench); }

RegisterSet Summaries::sparedBy(CodeAddress callee, Workbench &bench) {
  return probe(callee, wholeFunction, bench).summary.spares;
}

Summary Summaries::at(CodeAddress callee, int depth, Workbench &bench) {
  if (depth == helpersOnly)
    return probe(callee, helpersOnly, bench).summary;
  // Most functions are settled by the first path to a return, if the callees on it are ordinary.
  const Probe &quick = probe(callee, 0, bench);
  const auto isOrdinary = [&](CodeAddress inner) {
    const Summary &summary = probe(inner, 0, bench).summary;
    if (summary.kind == Summary::Kind::Returns)
      return summary.pops == 0 || image.architecture.calleesPopArguments;
    return summary.kind != Summary::Kind::NeverReturns && summary.kind != Summary::Kind::Jump;
  };
  if (depth == 0 || (quick.summary.isProved && llvm::all_of(quick.reliesOn, isOrdinary)))
    return quick.summary;
  return probe(callee, depth, bench).summary;
}

const Probe &Summaries::probe(CodeAddress callee, int depth, Workbench &bench) {
  const std::pair key(callee.withModeBit(), depth);
  {
    const std::scoped_lock lock(mutex);
    if (const auto known = probes.find(key); known != probes.end())
      return *known->second;
  }
  auto result = std::make_unique<Probe>();
  if (depth == helpersOnly) {
    result->summary = asHelper(callee, bench.decoder).value_or(Summary{});
  } else if (const Summary helper = at(callee, helpersOnly, bench); helper.isProved) {
    result->summary = helper;
  } else {
    ProbeSurroundings surroundings(*this, depth - 1, bench);
    const Origin origin{callee, State::atEntry(image.architecture, callee)};
    const auto flow = std::make_unique<Flow>(image, bench, surroundings, origin);
    *result = depth <= wholeFunction ? Probe{{.spares = flow->spared()}} : flow->probe();
  }
  const std::scoped_lock lock(mutex);
  return *probes.try_emplace(key, std::move(result)).first->second;
}

std::optional<Summary> Summaries::asHelper(CodeAddress callee, Decoder &decoder) const {
  const Architecture &abi = image.architecture;
  if (const std::optional<Summary> probe = asStackProbe(callee, decoder, image))
    return probe;
  Machine machine(image);
  State state = State::atEntry(abi, callee);
  Value target;
  if (!runStraightThrough(callee, decoder, machine, state, target))
    return std::nullopt;

  const Value &top = state[abi.stackPointer];
  Summary summary{.kind = Summary::Kind::Inline, .isProved = true};
  summary.spares = machine.scratch - machine.habits.written - RegisterSet{abi.returnAddress};
  const bool isOnOwnStack = top.isEntryOf(abi.stackPointer);
  if (target == Value::entry(abi.returnAddress)) {
    if (isOnOwnStack && top.offset > abi.pushedByCall)
      summary.pops = top.offset - abi.pushedByCall;
    return summary;
  }
  // One that works out where to go from its link register reads a table that follows the call.
  if (abi.hasLinkRegister() && top == Value::entry(abi.stackPointer))
    return summary;
  if (isOnOwnStack)
    return Summary{.kind = Summary::Kind::Jump, .isProved = true};
  return std::nullopt;
}

} // namespace clew
