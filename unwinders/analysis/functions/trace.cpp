#include "unwinders/analysis/functions/trace.h"

#include "disasm/support/text.h"
#include "unwinders/analysis/machine/rule_reader.h"

#include <cstring>

namespace clew {
namespace {

llvm::StringRef verdictOn(const Evidence &evidence) {
  if (evidence.clashes != 0)
    return "contradicted: it runs into code with another frame";
  if (evidence.contradictions != 0)
    return "contradicted: a way out finds the stack elsewhere";
  if (evidence.popsTooMuch)
    return "contradicted: it pops its caller's frame";
  if (!evidence.isConsistent())
    return "contradicted: it runs into bytes that no compiler would emit";
  if (evidence.oddities != 0 || evidence.losesRegisters)
    return "doubtful: it does not keep to the ABI";
  return evidence.confirmations != 0 ? "confirmed by a way out"
                                     : "neither confirmed nor contradicted";
}

} // namespace

void TracedReading::operator()(const std::string &clause, Address first, Address second) {
  std::string line = clause;
  for (const auto &[mark, address] : {std::pair{"{0}", first}, {"{1}", second}})
    if (const std::size_t at = line.find(mark); at != std::string::npos)
      line.replace(at, std::strlen(mark), hex(address + trace->bias));
  if (!llvm::is_contained(revisions, line))
    revisions.push_back(std::move(line));
}

void TracedReading::finish(const Problem &problem, const Body &body) const {
  // A revision may be just why the function does not reach the address.
  const bool isCutOff =
      !problem.isGuess && !revisions.empty() && problem.neighbourhood.contains(trace->address);
  if (!body.spanAt(trace->address) && !isCutOff)
    return;
  const Architecture &abi = problem.image.architecture;
  const Rule first = readRule(problem.origin.state, abi, problem.origin.registerUse);
  std::string start = "with the frame " + describe(first, abi);
  if (first == Rule::atEntry(abi) || !problem.isGuess)
    start = problem.isGuess ? "as a function that nothing is known to call" : "as a function";
  trace->text += "  From " + hex(body.start.address + trace->bias) + ", " + start + ":\n";
  for (const std::string &revision : revisions)
    trace->text += "    " + revision + "\n";
  trace->text += "    " + verdictOn(body.evidence).str() + "\n";
}

} // namespace clew
