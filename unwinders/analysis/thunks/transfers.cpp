#include "unwinders/analysis/thunks/transfers.h"

#include <set>

namespace clew {
namespace {

constexpr std::size_t maxScanned = 1 << 16;
constexpr unsigned maxResolverInstructions = 256;

} // namespace

std::optional<CodeAddress> destinationOf(const Architecture &abi, const Instruction &instruction,
                                         CodeAddress at, const LiveState &live) {
  if (instruction.control == Control::Next)
    return CodeAddress{at.address + instruction.size, at.mode};
  Evaluation evaluation(abi, live);
  evaluation.run(instruction, at.address);
  const std::optional<Address> pointer = evaluation.evaluate(instruction.target);
  return pointer ? std::optional(arrivalOf(abi, instruction.modeSwitch, at.mode, *pointer))
                 : std::nullopt;
}

std::optional<LiveState> foresee(const Architecture &abi, Decoder &decoder, CodeAddress from,
                                 CodeAddress to, Address bias, const LiveState &live) {
  const auto evaluation = std::make_shared<Evaluation>(abi, live);
  while (from.address < to.address) {
    const Instruction *instruction = decoder.decode(from);
    if (!instruction || instruction->involvesPredicate() ||
        (instruction->control != Control::Next && instruction->control != Control::Call))
      return std::nullopt;
    evaluation->run(*instruction, from.address + bias);
    const CodeAddress slot{from.address + instruction->size, from.mode};
    from = successorOf(decoder, *instruction, from);
    if (from != slot)
      evaluation->run(*decoder.decode(slot), slot.address + bias);
    if (instruction->control == Control::Call)
      evaluation->clobberForCall();
  }
  if (from != to)
    return std::nullopt;
  return LiveState{std::bind_front(&Evaluation::read, evaluation),
                   std::bind_front(&Evaluation::load, evaluation)};
}

CodeAddress successorOf(Decoder &decoder, const Instruction &instruction, CodeAddress at) {
  at.address += instruction.size;
  if (const Instruction *slot =
          instruction.delaySlot == DelaySlot::None ? nullptr : decoder.decode(at))
    at.address += slot->size;
  return at;
}

std::vector<CodeAddress> transfersFrom(const Architecture &abi, Decoder &decoder, CodeAddress start,
                                       bool passesCalls,
                                       llvm::function_ref<bool(CodeAddress)> isInside) {
  std::vector<CodeAddress> transfers;
  std::set<CodeAddress> seen;
  // Each with the number of instructions from there on that a predicate governs.
  std::vector<std::pair<CodeAddress, unsigned>> pending{{start, 0}};
  while (!pending.empty() && seen.size() < maxScanned) {
    const auto [at, governed] = pending.back();
    pending.pop_back();
    const Instruction *instruction = seen.insert(at).second ? decoder.decode(at) : nullptr;
    if (!instruction || instruction->control == Control::Stop)
      continue;
    const CodeAddress next = successorOf(decoder, *instruction, at);
    bool goesOn = governed != 0 || instruction->condition != Condition::Always ||
                  instruction->predicate != Condition::Always;
    if (instruction->control == Control::Next || instruction->control > Control::Return) {
      goesOn = true;
    } else if (const auto target = destinationOf(abi, *instruction, at);
               instruction->control != Control::Call && target && isInside(*target)) {
      pending.emplace_back(*target, 0);
    } else if (target == next) {
      // A call to the next instruction only reads the program counter.
      goesOn = true;
    } else {
      transfers.push_back(at);
      goesOn |= passesCalls && instruction->control == Control::Call;
    }
    if (goesOn && (!passesCalls || isInside(next)))
      pending.emplace_back(next, governed != 0 ? governed - 1 : instruction->governedCount);
  }
  return transfers;
}

std::optional<CodeAddress> exitOfResolver(Decoder &decoder, CodeAddress start) {
  for (unsigned count = 0; count < maxResolverInstructions; ++count) {
    const Instruction *instruction = decoder.decode(start);
    if (!instruction)
      break;
    if (instruction->control == Control::Return ||
        (instruction->control == Control::Jump && instruction->target.base != programCounter))
      return start;
    start = successorOf(decoder, *instruction, start);
  }
  return std::nullopt;
}

} // namespace clew
