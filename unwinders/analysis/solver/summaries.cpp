#include "unwinders/analysis/solver/summaries.h"

#include "unwinders/analysis/solver/helpers.h"
#include "unwinders/analysis/solver/revision.h"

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

/// Goes only as far as it must to learn whether and how the function returns.
Probe probeReturn(Problem problem) {
  problem.until = Problem::Until::FirstReturn;
  Assumptions assumptions;
  const Solution solution = settle(problem, assumptions);
  Probe result;
  if (solution.outcome)
    result.summary = *solution.outcome;
  // A loop that lowers the stack pointer seems to pop too much, until its later rounds are seen.
  else if (solution.popsCallersFrame && (solution.usedCallersFrame || !solution.hasLostStack))
    result.summary.kind = Summary::Kind::Jump;
  else if (solution.evidence.isConsistent() && solution.progress == Solution::Progress::Complete)
    result.summary.kind = Summary::Kind::NeverReturns;

  const FlowGraph &graph = *solution.graph;
  for (NodeId id = solution.firstReturn; id != noNode; id = graph.nodes[id].parent)
    if (const CallSite *site = graph.findCall(id); site && site->callee)
      result.reliesOn.push_back(*site->callee);
  return result;
}

/// Finds the scratch registers that the function and its callees leave alone.
Probe probeRegisters(Problem problem) {
  problem.until = Problem::Until::UnknownEffect;
  Assumptions assumptions;
  const Solution solution = settle(problem, assumptions);
  if (solution.isCutShort(problem) || solution.evidence.openJumps != 0 ||
      !solution.evidence.isConsistent())
    return {};
  RegisterSet spares = Machine(problem.image).scratch - solution.registerUse.written -
                       RegisterSet{problem.image.architecture.returnAddress};
  for (const CallSite &site : solution.graph->calls)
    spares = spares & site.summary.spares;
  return {{.spares = spares}};
}

} // namespace

class Summaries::ProbeSurroundings final : public Surroundings {
public:
  ProbeSurroundings(Summaries &summaries, int depth, Workspace &workspace)
      : summaries(summaries), depth(depth), workspace(workspace) {}

  Summary summaryOf(CodeAddress callee) override {
    return summaries.at(callee, depth < wholeFunction ? 0 : depth, workspace);
  }
  RegisterSet sparedBy(CodeAddress callee) override {
    const bool mayRead = depth < wholeFunction && depth >= lastWholeFunction;
    return mayRead ? summaries.probe(callee, depth, workspace).summary.spares : RegisterSet{};
  }
  bool isFunctionStart(Address address) const override {
    if (!recent.contains(address))
      recent = neighbourhoodOf(address);
    return address == recent.start;
  }
  AddressRange neighbourhoodOf(Address address) const override {
    return summaries.neighbourhoodOf(address);
  }

private:
  Summaries &summaries;
  int depth;
  Workspace &workspace;
  mutable AddressRange recent;
};

AddressRange Summaries::neighbourhoodOf(Address address) const {
  const auto after = std::ranges::upper_bound(starts, address);
  return {after == starts.begin() ? 0 : *std::prev(after),
          after == starts.end() ? UINT64_MAX : *after};
}

Summary Summaries::of(CodeAddress callee, Workspace &workspace) {
  return at(callee, maxDepth, workspace);
}

RegisterSet Summaries::sparedBy(CodeAddress callee, Workspace &workspace) {
  return probe(callee, wholeFunction, workspace).summary.spares;
}

Summary Summaries::at(CodeAddress callee, int depth, Workspace &workspace) {
  if (depth == helpersOnly)
    return probe(callee, helpersOnly, workspace).summary;
  // Most functions are settled by the first path to a return, if the callees on it are ordinary.
  const Probe &quick = probe(callee, 0, workspace);
  const auto isOrdinary = [&](CodeAddress inner) {
    const Summary &summary = probe(inner, 0, workspace).summary;
    if (summary.kind == Summary::Kind::Returns)
      return summary.pops == 0 || image.architecture.calleesPopArguments;
    return summary.kind != Summary::Kind::NeverReturns && summary.kind != Summary::Kind::Jump;
  };
  if (depth == 0 || (quick.summary.isProved && llvm::all_of(quick.reliesOn, isOrdinary)))
    return quick.summary;
  return probe(callee, depth, workspace).summary;
}

const Probe &Summaries::probe(CodeAddress callee, int depth, Workspace &workspace) {
  const std::pair key(callee.withModeBit(), depth);
  {
    const std::scoped_lock lock(mutex);
    if (const auto known = probes.find(key); known != probes.end())
      return *known->second;
  }
  Probe result;
  if (depth == helpersOnly) {
    result.summary = asHelper(callee, workspace.decoder).value_or(Summary{});
  } else if (const Summary helper = at(callee, helpersOnly, workspace); helper.isProved) {
    result.summary = helper;
  } else {
    ProbeSurroundings surroundings(*this, depth - 1, workspace);
    const Origin origin{callee, State::atEntry(image.architecture, callee)};
    result = (depth <= wholeFunction ? probeRegisters
                                     : probeReturn)({image, workspace, surroundings, origin});
  }
  const std::scoped_lock lock(mutex);
  return *probes.try_emplace(key, &results.emplace_back(std::move(result))).first->second;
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
  summary.spares = machine.scratch - machine.registerUse.written - RegisterSet{abi.returnAddress};
  const bool isOnOwnStack = top.isEntryOf(abi.stackPointer);
  if (target == Value::entry(abi.returnAddress)) {
    if (isOnOwnStack && top.offset > abi.pushedByCall)
      summary.pops = top.offset - abi.pushedByCall;
    return summary;
  }
  // One that works out where to go from its link register reads a table that follows the call.
  // If it leaves the link alone, it is a tail call:
  //     push {r3, r4}; ldr r3, =target; str r3, [sp, #4]; pop {r3, pc}
  if (abi.hasLinkRegister() && top == Value::entry(abi.stackPointer))
    return machine.isFrameless(state) ? std::nullopt : std::optional(summary);
  if (isOnOwnStack)
    return Summary{.kind = Summary::Kind::Jump, .isProved = true};
  return std::nullopt;
}

} // namespace clew
