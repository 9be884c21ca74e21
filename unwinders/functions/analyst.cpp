#include "unwinders/functions/analyst.h"

namespace clew {

Body Analyst::analyse(CodeAddress start) {
  Origin origin{start, State::atEntry(image.architecture, start)};
  origin.state.isOutermost = start == image.entryPoint;
  Body body = Flow(image, decoder, *this, std::move(origin)).analyse(inspector);
  // If every way out contradicts it, the code is not entered as functions are.
  if (body.evidence.contradictions != 0 && body.evidence.confirmations == 0)
    std::ranges::fill(body.rules, Rule::unknownBecause(Reason::Contradictory));
  return body;
}

Body Analyst::attempt(const Origin &origin) {
  return Flow(image, decoder, *this, origin).attempt(inspector);
}

Summary Analyst::summaryOf(CodeAddress callee) {
  const auto [entry, isNew] = knownSummaries.try_emplace(callee.withModeBit());
  if (isNew)
    entry->second = summaries.of(callee, decoder);
  return entry->second;
}

} // namespace clew
