#include "unwinders/functions/analyst.h"

namespace clew {

namespace {

/// Follows the function at `start` with `follow`. A lazy binding stub pushes words of its own
/// before it jumps to the loader's resolver, which shows by popping them before it jumps on.
Body followFunction(CodeAddress start, const Image &image,
                    llvm::function_ref<Body(const Origin &)> follow) {
  const Architecture &abi = image.architecture;
  Origin origin{start, State::atEntry(abi, start)};
  origin.state.isOutermost = start == image.entryPoint;
  Body body = follow(origin);
  if (body.evidence.poppedBeforeJump == 0 || body.evidence.confirmations != 0 ||
      origin.state.isOutermost)
    return body;
  origin.state.registers[abi.stackPointer].offset -= body.evidence.poppedBeforeJump;
  if (abi.hasLinkRegister())
    origin.state.slots.push_back({Value::entry(abi.stackPointer, -std::int64_t{abi.pointerSize}),
                                  std::exchange(origin.state.registers[abi.returnAddress], {}),
                                  static_cast<std::uint8_t>(abi.pointerSize)});
  Body resolver = follow(origin);
  const Evidence &evidence = resolver.evidence;
  if (!evidence.isConsistent() || evidence.losesRegisters || resolver.callees.empty() ||
      evidence.openJumps == 0)
    return body;
  resolver.evidence.confirmations = 1;
  resolver.evidence.oddities = 0;
  return resolver;
}

} // namespace

Body Analyst::attemptFunction(CodeAddress start) {
  return followFunction(start, image, [&](const Origin &origin) { return attempt(origin); });
}

Body Analyst::analyse(CodeAddress start) {
  Body body = followFunction(start, image, [&](const Origin &origin) {
    return Flow(image, decoder, *this, origin).analyse(inspector);
  });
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
