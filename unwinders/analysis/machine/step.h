// One step of the machine: an instruction with its delay slot, its condition and its link.
// Everything that follows code through a Machine goes by this.
#pragma once

#include "disasm/image/decoder.h"
#include "unwinders/analysis/machine/machine.h"

namespace clew {

/// An instruction where it is.
struct Located {
  [[no_unique_address]] CodeAddress at;
  /// With the delay slot.
  std::uint8_t size = 0;
  const Instruction *instruction = nullptr;
  const Instruction *delaySlot = nullptr;

  /// False unless both the instruction and its delay slot can be decoded.
  [[gnu::always_inline]] bool decode(Decoder &decoder, CodeAddress where,
                                     InstructionArena *scratch) {
    at.address = where.address;
    at.mode = where.mode;
    instruction = decoder.decode(where, scratch);
    if (!instruction)
      return false;
    size = instruction->size;
    if (instruction->delaySlot == DelaySlot::None)
      return true;
    delaySlot = decoder.decode(following(), scratch);
    size += delaySlot ? delaySlot->size : 0;
    return delaySlot != nullptr;
  }
  static std::optional<Located> fetch(Decoder &decoder, CodeAddress at,
                                      InstructionArena *scratch = nullptr) {
    Located code;
    return code.decode(decoder, at, scratch) ? std::optional(code) : std::nullopt;
  }

  CodeAddress following() const { return {at.address + size, at.mode}; }
  CodeAddress atDelaySlot() const { return {at.address + instruction->size, at.mode}; }
};

/// Where a jump, a call or a return goes.
struct Transfer {
  Value target;
  /// The link register is set by now. Pushing the return address is left to Machine::link, since
  /// most calls are not followed into their callee.
  bool isCall = false;
  /// If a condition tells the two ways apart, the state in which the transfer is made. The one that
  /// was stepped is then that in which it is not.
  /// It belongs to the Machine, and lasts until its next conditional step.
  State *taken = nullptr;
};

inline bool transfersControl(const Instruction &instruction) {
  return instruction.control != Control::Next && instruction.control <= Control::Return;
}

/// The rest of a step, once the effects of an instruction that transfersControl are applied.
/// `runDelaySlot(state, isTaken)` applies those of its delay slot.
template <class Run>
Transfer finishStep(Machine &machine, const Located &code, Condition condition, State &state,
                    Run runDelaySlot) {
  const Architecture &abi = machine.abi;
  const Instruction &instruction = *code.instruction;
  const bool isJump = instruction.control == Control::Jump;
  Transfer transfer;
  transfer.target = machine.evaluate(instruction.target, state);
  // Most conditions tell nothing, and then one state serves both ways.
  if (condition != Condition::Always && (!isJump || instruction.delaySlot == DelaySlot::IfTaken ||
                                         machine.learnsFrom(condition, state))) {
    transfer.taken = &(machine.taken = state);
    machine.assume(condition, *transfer.taken);
    machine.assume(opposite(condition), state);
    if (instruction.delaySlot == DelaySlot::Always)
      runDelaySlot(state, /*isTaken=*/false);
  }
  State &taken = transfer.taken ? *transfer.taken : state;
  transfer.isCall = instruction.control == Control::Call;
  if (abi.hasLinkRegister()) {
    const Value link = machine.arithmetic.constant(code.following().withModeBit());
    // Before `blx`, ARM called like this:
    //     mov lr, pc; bx r3
    transfer.isCall |= isJump && (condition == Condition::Always || transfer.taken) &&
                       taken[abi.returnAddress] == link;
    if (instruction.usesSecondLink)
      machine.set(abi.secondLink, link, taken);
    else if (transfer.isCall)
      machine.link(link, taken);
  }
  if (code.delaySlot)
    runDelaySlot(taken, /*isTaken=*/true);
  return transfer;
}

/// `run(instruction, address, state)` applies the effects of one instruction. `condition` is what
/// is left of the instruction's own, after predication.
template <class Run>
Transfer step(Machine &machine, const Located &code, Condition condition, State &state, Run run) {
  run(*code.instruction, code.at.address, state);
  if (!transfersControl(*code.instruction))
    return {};
  return finishStep(machine, code, condition, state, [&](State &each, bool /*isTaken*/) {
    run(*code.delaySlot, code.atDelaySlot().address, each);
  });
}

/// Takes any transfer, whatever its condition.
inline Transfer step(Machine &machine, const Located &code, State &state) {
  return step(machine, code, Condition::Always, state,
              std::bind_front(&Machine::execute, &machine));
}

/// Gives each instruction its predicate: its own, or that which an `it` laid on it.
class Predicates {
public:
  struct Next {
    Condition predicate;
    bool setsFlags;
  };

  bool isInBlock() const { return !governed.empty(); }

  Next next(const Instruction &instruction) {
    const bool isGoverned = isInBlock();
    const Condition predicate = isGoverned ? governed.front() : instruction.predicate;
    governed = instruction.governedCount != 0
                   ? llvm::ArrayRef(instruction.governed).take_front(instruction.governedCount)
                   : governed.drop_front(isGoverned ? 1 : 0);
    // In an `it` block the short encodings set no flags, though they are lifted as if they did.
    return {predicate, llvm::any_of(instruction.effects, [&](const Effect &effect) {
              return effect.kind == Effect::Kind::Compare &&
                     (!isGoverned || effect.source != noRegister);
            })};
  }

private:
  llvm::ArrayRef<Condition> governed;
};

} // namespace clew
