#include "unwinders/analysis/thunks/transfers.h"

#include "unwinders/analysis/machine/value.h"

#include <set>

namespace clew {
namespace {

constexpr std::size_t maxScanned = 1 << 16;
constexpr unsigned maxResolverInstructions = 256;

/// Only what bears on a destination: the sums and loads that an instruction forms it with.
class Evaluation {
public:
  Evaluation(const Architecture &abi, Address pc, const LiveState &live)
      : arithmetic(abi.pointerSize), live(live) {
    moveTo(pc);
  }

  void moveTo(Address pc) {
    written[noRegister] = 0;
    written[programCounter] = pc;
    written[alignedProgramCounter] = pc & ~Address{3};
    written[programCounterRegion] = (pc + 4) & ~Address{0x0fffffff};
  }

  void apply(const Effect &effect) {
    if (effect.kind == Effect::Kind::Store)
      if (const std::optional<Address> address = evaluate(effect.operand))
        stored[*address] = effect.source == noRegister ? std::nullopt : read(effect.source);
    if (effect.target == noRegister)
      return;
    const std::optional<Address> operand = evaluate(effect.operand);
    std::optional<Address> result;
    if (operand && effect.kind == Effect::Kind::Assign)
      result = operand;
    else if (operand && effect.kind == Effect::Kind::Load)
      result = load(*operand, effect.size);
    else if (const auto source = read(effect.source);
             operand && source && effect.kind == Effect::Kind::Subtract)
      result = *source - *operand;
    if (result)
      result = arithmetic.narrow(arithmetic.constant(*result), effect.size, effect.isSigned).offset;
    written[effect.target] = result;
  }

  std::optional<Address> evaluate(const Operand &operand) const {
    const std::optional<Address> base = read(operand.base);
    const std::optional<Address> index = read(operand.index);
    if (!base || !index)
      return std::nullopt;
    return arithmetic.toAddress(*base + (*index << operand.shift) + operand.offset);
  }

  std::optional<Address> load(Address address, unsigned size) const {
    if (const auto found = stored.find(address); found != stored.end())
      return found->second;
    return live.readMemory ? live.readMemory(address, size) : std::nullopt;
  }

  void set(Register reg, std::optional<Address> value) { written[reg] = value; }

  std::optional<Address> read(Register reg) const {
    if (const auto found = written.find(reg); found != written.end())
      return found->second;
    return reg < temporary && live.readRegister ? live.readRegister(reg) : std::nullopt;
  }

private:
  Arithmetic arithmetic;
  const LiveState &live;
  std::map<Address, std::optional<Address>> stored;
  std::map<Register, std::optional<Address>> written;
};

} // namespace

std::optional<CodeAddress> destinationOf(const Architecture &abi, const Instruction &instruction,
                                         CodeAddress at, const LiveState &live) {
  if (instruction.control == Control::Next)
    return CodeAddress{at.address + instruction.size, at.mode};
  Evaluation evaluation(abi, at.address, live);
  for (const Effect &effect : instruction.effects)
    evaluation.apply(effect);
  const std::optional<Address> pointer = evaluation.evaluate(instruction.target);
  return pointer ? std::optional(arrivalOf(abi, instruction.modeSwitch, at.mode, *pointer))
                 : std::nullopt;
}

std::optional<LiveState> foresee(const Architecture &abi, Decoder &decoder, CodeAddress from,
                                 CodeAddress to, Address bias, const LiveState &live) {
  const auto evaluation = std::make_shared<Evaluation>(abi, from.address + bias, live);
  const auto run = [&](const Instruction &instruction, Address address) {
    evaluation->moveTo(address + bias);
    for (const Effect &effect : instruction.effects)
      evaluation->apply(effect);
  };
  while (from.address < to.address) {
    const Instruction *instruction = decoder.decode(from);
    if (!instruction || instruction->involvesPredicate() ||
        (instruction->control != Control::Next && instruction->control != Control::Call))
      return std::nullopt;
    run(*instruction, from.address);
    const CodeAddress slot{from.address + instruction->size, from.mode};
    from = successorOf(decoder, *instruction, from);
    if (from != slot)
      run(*decoder.decode(slot), slot.address);
    if (instruction->control == Control::Call)
      for (const Register reg : RegisterSet::range(0, abi.registers.size() - 1) - abi.calleeSaved -
                                    RegisterSet{abi.stackPointer})
        evaluation->set(reg, std::nullopt);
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
