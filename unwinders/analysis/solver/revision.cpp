#include "unwinders/analysis/solver/revision.h"

namespace clew {
namespace {

constexpr unsigned maxAttempts = 24;
/// The target of a far jump is probed as a callee, and no revision will make it one.
constexpr unsigned maxProbeAttempts = 6;
/// Such jumps are made in huge functions. A probe of more steps than this is revised once.
constexpr std::int64_t hugeProbe = 10'000;

std::string clauseFor(const Suspicion &suspicion) {
  constexpr std::array dropped{"the call at {0} returns", "the call at {0} pops nothing",
                               "the call at {0} changes every scratch register",
                               "the jump table goes on at {0}", "its calls are aligned"};
  constexpr std::array symptoms{
      "paths meet at {1} with different frames", "the way out at {1} finds the stack elsewhere",
      "{1} runs into code with another frame", "what follows {1} is not code", "many are not"};
  constexpr std::array confidences{"sure", "likely", "a guess"};
  return std::string("dropped that ") + dropped.at(static_cast<std::size_t>(suspicion.fault)) +
         ", since " + symptoms.at(static_cast<std::size_t>(suspicion.symptom)) + " (" +
         confidences.at(static_cast<std::size_t>(suspicion.confidence)) + ")";
}

Solution solveWithPops(Problem &problem, Assumptions &assumptions, RevisionLog log) {
  if (!problem.image.architecture.calleesPopArguments)
    return solve(problem, assumptions);
  assumptions.pops.clear();
  std::optional<Assumptions::Pops> pops;
  Solution open = solvePops(problem, assumptions, pops);
  if (!pops)
    return open;
  assumptions.pops = std::move(*pops);
  for (const Node &node : log ? llvm::ArrayRef(open.graph->nodes) : llvm::ArrayRef<Node>())
    if (const auto pop = assumptions.pops.find(node.at.address); pop != assumptions.pops.end())
      log("took the call at {0} to pop " + std::to_string(pop->second.bytes) + " bytes (" +
              (pop->second.basis == Basis::Proved ? "sure" : "a guess") + ")",
          pop->first, 0);
  open.graph.reset();
  problem.stepsLeft -= open.steps;
  Solution solution = solve(problem, assumptions);
  llvm::append_range(solution.suspicions, open.suspicions);
  return solution;
}

/// Two callees behind pointers, which pop 8 and 4 bytes. Only the alignment of each next call
/// tells:
///
///     push $2; push %ebx; call *%eax; push %esi; push %edx; call *%ecx; push %eax; call touch
bool explainsByLargerPops(const Problem &problem, Assumptions &assumptions,
                          const Solution &solution) {
  if (!solution.suggestsLargerPops || solution.suspicions.empty() || problem.isGuess)
    return false;
  Assumptions wider = assumptions;
  wider.popsAnyAmount = true;
  const Solution other = solve(problem, wider);
  assumptions.popsAnyAmount =
      other.suspicions.empty() && other.evidence.returns && other.evidence.contradictions == 0;
  return assumptions.popsAnyAmount;
}

/// A `stdcall` function that pops a multiple of 16 bytes leaves every call aligned, and would pass
/// for one that never returns. But nothing else leads to the code after it:
///
///     push $3; push $2; push %edi; push %esi; call std4@plt; sub $12, %esp; push %esi; call other
bool explainsBySolvedPops(const Problem &given, Assumptions &assumptions,
                          const Solution &solution) {
  const Architecture &abi = given.image.architecture;
  const auto blamesCall = [&](const Suspicion &suspicion) {
    return suspicion.fault == Suspicion::Fault::NeverReturns;
  };
  if (abi.maxCalleePop == 0 || abi.calleesPopArguments || given.isGuess ||
      llvm::none_of(solution.suspicions, blamesCall))
    return false;
  Problem problem = given;
  problem.until = Problem::Until::End;
  std::optional<Assumptions::Pops> pops;
  solvePops(problem, assumptions, pops);
  if (!pops)
    return false;
  Assumptions popping = assumptions;
  popping.pops = std::move(*pops);
  popping.alignsCalls = false;
  const Solution other = solve(problem, popping);
  const FlowGraph &graph = *other.graph;
  const auto isBelievable = [&](const auto &pop) {
    const NodeId id = graph.find(pop.first);
    const CallSite *site = id == noNode ? nullptr : graph.findCall(id);
    if (!site || pop.second.bytes <= abi.maxCalleePop)
      return true;
    const Node &call = graph.nodes[id];
    const auto leadsThere = [&](const Node &node) { return node.taken == call.next; };
    // With the whole frame gone, what follows may be the next function.
    return call.next != noNode && site->resumesAt == call.following().address &&
           site->top.offset + pop.second.bytes < 0 && llvm::none_of(graph.nodes, leadsThere);
  };
  if (!other.suspicions.empty() || !other.evidence.returns || !other.evidence.isConsistent() ||
      !other.switches.empty() || !llvm::all_of(popping.pops, isBelievable))
    return false;
  assumptions = std::move(popping);
  return true;
}

} // namespace

bool revise(Assumptions &assumptions, llvm::ArrayRef<Suspicion> suspicions, RevisionLog log) {
  if (suspicions.empty())
    return false;
  // A doubtful contradiction is often only an echo of a clear one.
  const auto best = std::ranges::min(suspicions, {}, &Suspicion::confidence).confidence;
  for (const Suspicion &suspicion : suspicions) {
    if (suspicion.confidence != best)
      continue;
    if (log)
      log(clauseFor(suspicion), suspicion.culprit, suspicion.where);
    switch (suspicion.fault) {
    case Suspicion::Fault::NeverReturns:
      assumptions.deadCalls.insert(suspicion.culprit);
      if (best == Suspicion::Confidence::Guess && suspicion.symptom == Suspicion::Symptom::Join)
        assumptions.guessedJoins.insert(suspicion.where);
      break;
    case Suspicion::Fault::Pops:
      assumptions.pops[suspicion.culprit] = suspicion.pop;
      break;
    case Suspicion::Fault::SparesLink:
      assumptions.sparingCalls.insert(suspicion.culprit);
      break;
    case Suspicion::Fault::Unaligned:
      assumptions.alignsCalls = false;
      break;
    case Suspicion::Fault::PastTable:
      assumptions.foreignEntries.insert(suspicion.culprit);
    }
  }
  return true;
}

Solution settle(Problem &problem, Assumptions &assumptions, RevisionLog log) {
  const bool isProbe = problem.until == Problem::Until::FirstReturn;
  unsigned limit = isProbe ? maxProbeAttempts : maxAttempts;
  bool hasCounted = false;
  for (unsigned attempt = 1;; ++attempt) {
    problem.mayBlame = attempt < limit;
    Solution solution = solveWithPops(problem, assumptions, log);
    if (attempt == 1 && explainsByLargerPops(problem, assumptions, solution)) {
      if (log)
        log("took callees to pop their arguments, which aligns each call and each return", 0, 0);
      continue;
    }
    if (attempt == 1 && explainsBySolvedPops(problem, assumptions, solution)) {
      if (log)
        log("took callees to pop their arguments, since only they lead to a return", 0, 0);
      continue;
    }
    const bool counts = solution.hasCountedLoop && !solution.isCutShort(problem) &&
                        !std::exchange(hasCounted, true);
    if (counts)
      assumptions.depths = countLoops(problem, assumptions, solution);
    problem.stepsLeft -= solution.steps;
    if (isProbe && solution.steps > hugeProbe)
      limit = std::min(limit, attempt + 1);
    if (solution.progress != Solution::Progress::Complete)
      return solution;
    if (counts && log)
      log(assumptions.depths.empty()
              ? "tried to count the rounds of a loop, but no return confirms that"
              : "counted the rounds of a loop that moves the stack pointer",
          0, 0);
    if (counts || revise(assumptions, solution.suspicions, log))
      continue;
    if (!solution.hasLostStack || problem.followsTailCalls() ||
        std::exchange(assumptions.keepsFrameSize, true))
      return solution;
    if (log)
      log("lost the stack pointer, so looked for the frame's size in registers that calls spare", 0,
          0);
  }
}

} // namespace clew
