#include "unwinders/analysis/functions/analyst.h"

#include "unwinders/analysis/functions/trace.h"
#include "unwinders/analysis/machine/rule_reader.h"
#include "unwinders/analysis/memory/forward_reader.h"
#include "unwinders/analysis/solver/helpers.h"
#include "unwinders/analysis/solver/revision.h"

namespace clew {

namespace {

using Follow = llvm::function_ref<Body(const Origin &)>;

/// What the link register holds where `body` jumps on with its frame gone.
std::optional<Value> linkAtLastJump(const Body &body, const Architecture &abi) {
  for (const OpenEdge &edge : body.openEdges)
    if (edge.kind == OpenEdge::Kind::Jump &&
        edge.origin.state[abi.stackPointer] == Value::entry(abi.stackPointer))
      return edge.origin.state[abi.returnAddress];
  return std::nullopt;
}

/// A lazy binding stub enters the loader's resolver with words of its own on the stack, or with
/// the return address in a scratch register. The resolver shows which by undoing it before it jumps
/// on. Returns the state that it must then have started in.
std::optional<Origin> asResolver(Origin origin, const Body &body, const Architecture &abi,
                                 Follow follow) {
  State &state = origin.state;
  const Value returnAddress = Value::entry(abi.returnAddress);
  if (body.evidence.confirmations != 0 || body.callees.empty() || state.isOutermost)
    return std::nullopt;
  if (body.evidence.poppedBeforeJump != 0) {
    state.registers[abi.stackPointer].offset -= body.evidence.poppedBeforeJump;
    if (abi.hasLinkRegister())
      state.slots.push_back({Value::entry(abi.stackPointer, -std::int64_t{abi.pointerSize}),
                             std::exchange(state.registers[abi.returnAddress], {}),
                             abi.pointerSize});
    return origin;
  }
  if (!abi.hasLinkRegister() || linkAtLastJump(body, abi).value_or(returnAddress) == returnAddress)
    return std::nullopt;
  Origin marked = origin;
  for (const auto [reg, value] : llvm::enumerate(marked.state.registers))
    if (value.is(Value::Kind::Unknown))
      value = Value::entry(reg);
  const Value link = linkAtLastJump(follow(marked), abi).value_or(Value{});
  if (!link.is(Value::Kind::Entry) || link.offset != 0 ||
      !state[link.tag()].is(Value::Kind::Unknown))
    return std::nullopt;
  std::swap(state.registers[link.tag()], state.registers[abi.returnAddress]);
  return origin;
}

Body followFunction(CodeAddress start, const Image &image, Decoder &decoder, Follow follow) {
  const Architecture &abi = image.architecture;
  if (const Register link = unusualLinkOf(start, image, decoder); link != noRegister)
    return follow({start, State::linkedThrough(link, abi, start)});
  Origin origin{start, State::atEntry(image.architecture, start)};
  origin.state.isOutermost = start == image.entryPoint;
  Body body = follow(origin);
  // Not every handler is in a table. Code that only ends with `mret`, as to start a task, is none.
  if (body.evidence.endsTrap && !origin.state.isOutermost && !body.evidence.returns)
    if (Body handler = follow({start, State::linkedThrough(abi.trapLink, abi, start)});
        handler.evidence.isConsistent() && handler.evidence.oddities == 0 &&
        !handler.evidence.popsTooMuch)
      return handler;
  const std::optional<Origin> other = asResolver(origin, body, image.architecture, follow);
  if (!other)
    return body;
  Body resolver = follow(*other);
  Evidence &evidence = resolver.evidence;
  if (!evidence.isConsistent() || evidence.losesRegisters || evidence.openJumps == 0)
    return body;
  evidence.confirmations = 1;
  evidence.oddities = 0;
  return resolver;
}

} // namespace

Body Analyst::follow(const Origin &origin, bool isGuess, Problem::Until until) {
  Problem problem{image, workspace, *this, origin, isGuess, until};
  Assumptions assumptions;
  TracedReading traced(options.trace);
  Solution solution =
      settle(problem, assumptions, options.trace ? RevisionLog(traced) : RevisionLog());
  if (until == Problem::Until::FirstDoubt && solution.isCutShort(problem))
    return {};
  Body body = record(problem, assumptions, std::move(solution), options.inspector);
  if (options.trace)
    traced.finish(problem, body);
  return body;
}

Body Analyst::attemptFunction(CodeAddress start) {
  return followFunction(start, image, decoder,
                        [&](const Origin &origin) { return attempt(origin); });
}

Body Analyst::attemptPointer(CodeAddress pointer) {
  return follow({pointer, State::atEntry(image.architecture, pointer)}, /*isGuess=*/true,
                Problem::Until::FirstDoubt);
}

Body Analyst::analyse(CodeAddress start) {
  Body body = followFunction(start, image, decoder, [&](const Origin &origin) {
    return follow(origin, /*isGuess=*/false);
  });
  if (body.evidence.confirmations == 0 && image.architecture.hasLinkRegister() &&
      (body.evidence.contradictions != 0 || body.evidence.openJumps != 0))
    if (std::optional<Body> tail = asSharedTail(start))
      return std::move(*tail);
  // If every way out contradicts it, the code is not entered as functions are.
  if (body.evidence.contradictions != 0 && body.evidence.confirmations == 0)
    std::ranges::fill(body.rules, workspace.intern(Rule::unknownBecause(Reason::Contradictory)));
  readCallsForward(body);
  return body;
}

/// Code with a name of its own may be the end of other functions, and take down their frame:
///
///     __riscv_restore_2: lw s1, 4(sp); lw s0, 8(sp); lw ra, 12(sp); addi sp, sp, 16; ret
std::optional<Body> Analyst::asSharedTail(CodeAddress start) {
  const Architecture &abi = image.architecture;
  ForwardReader reader(image, decoder);
  reader.takesJumpsForTailCalls = true;
  const auto reading = reader.read(start, /*isAfterCall=*/false);
  if (!reading || reading->rule.returnAddress.kind != Location::Kind::AtCfa ||
      reading->rule.cfa.base != abi.stackPointer || start == image.entryPoint)
    return std::nullopt;
  const std::optional<State> state = stateUnder(reading->rule, start, abi);
  if (!state)
    return std::nullopt;
  Body body = follow({start, *state}, /*isGuess=*/false);
  return body.evidence.isConsistent() && !body.evidence.losesRegisters
             ? std::optional(std::move(body))
             : std::nullopt;
}

/// libffi moves its return address to memory that its caller gave it, and then leaves the stack:
///
///     mov %r10, 24(%rax); mov %rax, %rbp; lea 184(%rdi), %rsp; call *%r11; lea 24(%rbp), %rsp; ret
///
/// Only calls are read so. After a switch of stacks, a return is another thread's.
void Analyst::readCallsForward(Body &body) {
  constexpr unsigned maxReadings = 8;
  const Architecture &abi = image.architecture;
  unsigned readings = 0;
  for (std::size_t i = 0; i < body.spans.size(); ++i) {
    const Span span = body.spans[i];
    if (body.rules[span.rule]->unknown != Reason::StackPointerLost)
      continue;
    for (CodeAddress at{span.range.start, span.mode}; at.address < span.range.end;) {
      const std::optional<Located> code = Located::fetch(decoder, at);
      if (!code || code->following().address > span.range.end)
        break;
      at = code->following();
      if (code->instruction->control != Control::Call || readings++ >= maxReadings)
        continue;
      const auto reading = ForwardReader(image, decoder).read(at, /*isAfterCall=*/true);
      if (!reading || reading->rule.cfa.isIndirect ||
          !abi.framePointers.contains(reading->rule.cfa.base))
        continue;
      Span call = span;
      call.range = {code->at.address + 1, at.address};
      call.rule = body.rules.size();
      body.rules.push_back(workspace.intern(reading->rule));
      Span rest = span;
      rest.range.start = at.address;
      body.spans[i].range.end = call.range.start;
      const auto next =
          body.spans.insert(body.spans.begin() + static_cast<std::ptrdiff_t>(++i), call);
      if (rest.range.size() != 0)
        body.spans.insert(next + 1, rest);
      break;
    }
  }
}

Body Analyst::attempt(const Origin &origin) { return follow(origin, /*isGuess=*/true); }

Summary Analyst::summaryOf(CodeAddress callee) {
  const auto [entry, isNew] = knownSummaries.try_emplace(callee.withModeBit());
  if (isNew)
    entry->second = summaries.of(callee, workspace);
  return entry->second;
}

} // namespace clew
