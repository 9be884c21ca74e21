#include "unwinders/analysis/solver/blame.h"

#include "unwinders/analysis/solver/call_alignment.h"

namespace clew {
namespace {

/// Each search is as long as a path, so their number in one attempt is bounded.
constexpr unsigned maxSuspicions = 512;
/// How many instructions of data may decode before the first that does not.
constexpr unsigned maxStrayInstructions = 24;

} // namespace

Blame::Calls Blame::callsBefore(NodeId last, NodeId stop, unsigned maxSteps) const {
  Calls calls;
  for (NodeId id = last; id != stop && id != noNode && maxSteps-- > 0; id = graph.nodes[id].parent)
    if (const CallSite *call = graph.findCall(id);
        call && call->comesBack && call->summary.kind != Summary::Kind::Inline)
      calls.push_back(id);
  return calls;
}

/// The call that `last` is, or that only padding separates it from.
NodeId Blame::callFallingInto(NodeId last) const {
  while (last != noNode && !graph.findCall(last) && graph.nodes[last].instruction->isPadding)
    last = graph.nodes[last].parent;
  return last != noNode && graph.findCall(last) && graph.findCall(last)->comesBack ? last : noNode;
}

bool Blame::begin(Symptom seen, NodeId at) {
  symptom = seen;
  where = at == noNode ? 0 : graph.nodes[at].at.address;
  return suspicions && suspicions->size() < maxSuspicions;
}

bool Blame::suspect(Confidence confidence, NodeId call, Assumptions::Pop pop) {
  if (call == noNode)
    return false;
  const Address address = graph.nodes[call].at.address;
  Fault fault = pop.bytes == 0 ? Fault::NeverReturns : Fault::Pops;
  if (graph.findCall(call)->endangersLink && !assumptions.sparingCalls.contains(address))
    fault = Fault::SparesLink;
  suspicions->push_back({confidence, fault, address, pop, symptom, where});
  return true;
}

bool Blame::blamePop(const Calls &calls, std::int64_t missing) {
  if (missing <= 0 || abi.maxCalleePop == 0)
    return false;
  const auto mayPop = [&](NodeId id) {
    const CallSite &call = *graph.findCall(id);
    return !call.summary.isProved && !call.popsByAlignment.value_or(0) &&
           !assumptions.pops.contains(graph.nodes[id].at.address);
  };
  if (missing > llvm::count_if(calls, mayPop) * abi.maxCalleePop || missing % abi.pointerSize != 0)
    return false;
  // The stack is aligned at the call that pops, and no longer at those after it.
  const auto *culprit = llvm::find_if(calls, [&](NodeId id) {
    const CallSite &call = *graph.findCall(id);
    return mayPop(id) && isAlignedForCall(call.top, abi) && !call.popsByAlignment;
  });
  if (culprit == calls.end())
    culprit = llvm::find_if(calls, mayPop);
  const bool doAllPop = missing == llvm::count_if(calls, mayPop) * abi.maxCalleePop;
  return suspect(Confidence::Likely, *culprit,
                 {static_cast<unsigned>(std::min<std::int64_t>(missing, abi.maxCalleePop)),
                  doAllPop ? Basis::Proved : Basis::PopSplit});
}

/// A table that is cut too short costs little: its other arms are read from the gaps that they
/// leave.
bool Blame::blameTable(NodeId last, NodeId stop) {
  for (NodeId id = last; id != stop && id != noNode; id = graph.nodes[id].parent) {
    const Node &node = graph.nodes[id];
    if (node.guessedEntry != 0) {
      suspicions->push_back(
          {Confidence::Likely, Fault::PastTable, node.guessedEntry, {}, symptom, where});
      return true;
    }
  }
  return false;
}

bool Blame::blameLikeliest(const Calls &calls) {
  const auto *unproved =
      llvm::find_if(calls, [&](NodeId id) { return !graph.findCall(id)->summary.isProved; });
  return !calls.empty() &&
         suspect(Confidence::Guess, unproved == calls.end() ? calls[0] : *unproved);
}

bool Blame::blameJoin(NodeId from, const State &arriving, const Block &join) {
  if (!begin(Symptom::Join, join.leader))
    return suspicions != nullptr;
  const Value &theirs = arriving[abi.stackPointer];
  const Value &ours = join.state[abi.stackPointer];
  const std::int64_t excess =
      theirs.hasBaseOf(ours) ? std::uint64_t(ours.offset) - theirs.offset : 0;
  const bool mayBePop = excess != 0 && std::abs(excess) <= abi.maxCalleePop;

  for (const NodeId last : {from, join.source})
    if (!mayBePop && suspect(Confidence::Sure, callFallingInto(last)))
      return true;

  const NodeId fork = graph.commonAncestor(from, join.source);
  Calls deeper = callsBefore(from, fork);
  Calls other = callsBefore(join.source, fork);
  if (excess < 0)
    std::swap(deeper, other);
  if (std::abs(excess) % abi.stackAlignment != 0 && blamePop(deeper, std::abs(excess)))
    return true;
  for (const NodeId last : {from, join.source})
    if (suspect(Confidence::Likely, callFallingInto(last)))
      return true;
  deeper.append(other);
  const bool isLoop = graph.commonAncestor(from, join.leader) == join.leader;
  return blameTable(from, fork) ||
         (!isLoop && blameTable(join.leader, graph.nodes[join.leader].parent)) ||
         blameTable(join.source, fork) || blameLikeliest(deeper);
}

bool Blame::blameFallingIn(NodeId last) {
  return begin(Symptom::Clash, last) ? suspect(Confidence::Sure, callFallingInto(last))
                                     : suspicions != nullptr;
}

bool Blame::blameExit(NodeId exit, const Value &top, bool isCertain) {
  if (!begin(Symptom::Exit, exit))
    return suspicions != nullptr;
  const Calls calls = callsBefore(graph.nodes[exit].parent);
  // If a call fell into the next function, that function's exit finds the stack as the call left
  // it.
  for (const NodeId id : calls) {
    const CallSite &call = *graph.findCall(id);
    const bool isSetOff = call.resumesAt != graph.nodes[id].following().address;
    if (call.top == top && (isCertain || isSetOff || !call.summary.isProved))
      return suspect(Confidence::Likely, id);
  }
  if (!isCertain || !top.isEntryOf(abi.stackPointer))
    return false;
  return blamePop(calls, -top.offset) || blameTable(exit) || blameLikeliest(calls);
}

bool Blame::blameStray(NodeId last) {
  const Calls calls = callsBefore(last, noNode, maxStrayInstructions);
  if (!begin(Symptom::Stray, last))
    return suspicions != nullptr;
  return calls.empty() ? blameTable(last) : suspect(Confidence::Sure, calls[0]);
}

void Blame::checkAlignment() {
  const auto reliesOnIt = [](const CallSite &call) {
    return call.popsByAlignment.value_or(0) != 0;
  };
  if (!suspicions || !assumptions.alignsCalls || llvm::none_of(graph.calls, reliesOnIt))
    return;
  // A missed pop or a stray path leaves calls one word out, but not two or three.
  const auto isFarOut = [&](const CallSite &call) {
    const Value popped = Arithmetic(abi.pointerSize).add(call.top, abi.maxCalleePop);
    return !call.summary.isProved && call.top.isEntryOf(abi.stackPointer) &&
           !isAlignedForCall(call.top, abi) && !isAlignedForCall(popped, abi);
  };
  const auto unproved = std::ranges::count(
      graph.calls, false, [](const CallSite &call) { return call.summary.isProved; });
  if (4 * llvm::count_if(graph.calls, isFarOut) >= unproved)
    *suspicions = {{Confidence::Sure, Fault::Unaligned}};
}

} // namespace clew
