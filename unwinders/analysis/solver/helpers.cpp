#include "unwinders/analysis/solver/helpers.h"

#include "unwinders/analysis/machine/step.h"

#include <set>

namespace clew {
namespace {

constexpr unsigned maxProbeInstructions = 64;
constexpr unsigned maxOutlined = 1024;
constexpr std::int64_t probeStride = 4096;

bool isDirectJump(const Instruction &instruction) {
  return instruction.control == Control::Jump && instruction.target.base == programCounter;
}

/// The instructions of a short routine, in no order. Empty if it is long, or makes a call.
std::vector<const Instruction *> shortLeaf(CodeAddress start, Decoder &decoder) {
  std::vector<const Instruction *> code;
  std::set<Address> seen;
  for (std::vector<Address> pending{start.address}; !pending.empty();) {
    const Address at = pending.back();
    pending.pop_back();
    if (!seen.insert(at).second)
      continue;
    const Instruction *next = decoder.decode({at, start.mode});
    if (!next || code.size() == maxProbeInstructions ||
        (next->control != Control::Next && next->control != Control::Jump &&
         next->control != Control::Return))
      return {};
    code.push_back(next);
    if (isDirectJump(*next))
      pending.push_back(at + next->target.offset);
    if (next->control == Control::Next || next->condition != Condition::Always)
      pending.push_back(at + next->size);
  }
  return code;
}

bool stepsByPage(const Instruction *instruction) {
  return llvm::any_of(instruction->effects, [](const Effect &effect) {
    return std::abs(effect.operand.offset) == probeStride &&
           (effect.kind == Effect::Kind::Subtract || effect.kind == Effect::Kind::Assign);
  });
}

/// Whether the routine does something and then goes on in another, as one does that rounds the
/// size.
bool isWrapper(CodeAddress at, Decoder &decoder) {
  unsigned work = 0;
  for (unsigned count = 0; count < maxProbeInstructions; ++count) {
    const Instruction &next = *decoder.decode(at);
    const bool isJump = isDirectJump(next) && next.condition == Condition::Always;
    if (next.control != Control::Next && (!isJump || work != 0))
      return isJump;
    work += !isJump;
    at.address += isJump ? next.target.offset : next.size;
  }
  return false;
}

} // namespace

const Instruction *runStraightThrough(CodeAddress callee, Decoder &decoder, Machine &machine,
                                      State &state, Value &target) {
  const Architecture &abi = machine.abi;
  const FrameHelpers &helpers = abi.frameHelpers;
  llvm::SmallVector<Located, 24> code;
  InstructionArena scratch;
  bool makesCall = false;
  // What is called through a second link may be as long as any outlined code, and may jump:
  //     __riscv_save_4: addi sp, sp, -112; li t1, -64; j .Ls4
  const bool isSecond =
      abi.secondLink != noRegister && state[abi.secondLink].is(Value::Kind::Constant);
  const unsigned maxInstructions = isSecond ? maxOutlined : helpers.maxInstructions;
  for (CodeAddress at = callee;
       code.empty() || code.back().instruction->control != Control::Return;) {
    const std::optional<Located> located = Located::fetch(decoder, at, &scratch);
    if (!located || code.size() == maxInstructions || located->instruction->involvesPredicate())
      return nullptr;
    const Instruction &next = *located->instruction;
    // An epilogue helper may have the security cookie checked first, and then jump to another.
    const bool isJump = (helpers.mayCallAndJump || isSecond) && isDirectJump(next) &&
                        next.condition == Condition::Always;
    const bool isCall = helpers.mayCallAndJump && next.control == Control::Call &&
                        llvm::none_of(code, [&](const Located &earlier) {
                          return earlier.instruction->writesTo(abi.stackPointer);
                        });
    if (next.control != Control::Next && next.control != Control::Return && !isJump && !isCall)
      return nullptr;
    makesCall |= isCall;
    code.push_back(*located);
    at.address += isJump ? next.target.offset : next.size;
  }

  for (const Located &each : code) {
    const Transfer transfer = step(machine, each, state);
    target = transfer.target;
    if (transfer.isCall)
      machine.clobberForCall(machine.scratch, state);
  }
  // An ordinary function's callees may pop, and may not return.
  const auto restoresStack = [&](const Located &each) {
    return llvm::any_of(each.instruction->effects, [&](const Effect &effect) {
      return effect.target == abi.stackPointer && abi.framePointers.contains(effect.operand.base);
    });
  };
  return !makesCall || llvm::any_of(code, restoresStack) ? decoder.decode(code.back().at) : nullptr;
}

Register unusualLinkOf(CodeAddress start, const Image &image, Decoder &decoder) {
  const Architecture &abi = image.architecture;
  if (std::ranges::binary_search(image.trapHandlers, start.address))
    return abi.trapLink;
  CodeAddress at = start;
  for (unsigned count = 0; abi.secondLink != noRegister && count < maxOutlined; ++count) {
    const Instruction *next = decoder.decode(at);
    if (!next || next->writesTo(abi.secondLink))
      break;
    if (next->control == Control::Return && next->target == Operand::of(abi.secondLink))
      return abi.secondLink;
    const bool isJump = isDirectJump(*next) && next->condition == Condition::Always;
    if (next->control != Control::Next && !isJump)
      break;
    at.address += isJump ? next->target.offset : next->size;
  }
  return noRegister;
}

std::optional<Summary> asStackProbe(CodeAddress callee, Decoder &decoder, const Image &image) {
  const Architecture &abi = image.architecture;
  if (abi.stackProbeSize == noRegister)
    return std::nullopt;
  const std::vector<const Instruction *> code = shortLeaf(callee, decoder);
  if (llvm::none_of(code, stepsByPage))
    return std::nullopt;

  // Every way through does the same to the stack, so any will do: the first that has no loop.
  Machine machine(image);
  State first = State::atEntry(abi, callee);
  first.registers[abi.stackProbeSize] = Value::entry(abi.stackProbeSize);
  std::set<Address> seen;
  for (std::vector<std::pair<Address, State>> pending{{callee.address, first}}; !pending.empty();) {
    auto [at, state] = std::move(pending.back());
    pending.pop_back();
    if (!seen.insert(at).second)
      continue;
    const Instruction &next = *decoder.decode({at, callee.mode});
    step(machine, {{at, callee.mode}, next.size, &next}, state);
    if (isDirectJump(next))
      pending.emplace_back(at + next.target.offset, state);
    if (next.control == Control::Next || next.condition != Condition::Always)
      pending.emplace_back(at + next.size, state);
    if (next.control == Control::Next || isDirectJump(next))
      continue;
    if (!state[abi.stackPointer].isEntryOf(abi.stackPointer))
      return Summary{isWrapper(callee, decoder) ? Summary::Kind::AllocatesAligned
                                                : Summary::Kind::Allocates,
                     true};
    if (state[abi.stackProbeSize] == Value::entry(abi.stackProbeSize) &&
        state[abi.stackPointer].offset == abi.pushedByCall)
      return Summary{.isProved = true, .spares = {abi.stackProbeSize}};
    break;
  }
  return std::nullopt;
}

std::optional<Value> stackAfterProbe(const Summary &summary, const Machine &machine,
                                     const State &state) {
  const Architecture &abi = machine.abi;
  if (summary.kind == Summary::Kind::Allocates)
    return machine.arithmetic.subtract(state[abi.stackPointer], state[abi.stackProbeSize]);
  return summary.kind == Summary::Kind::AllocatesAligned ? std::optional(Value{}) : std::nullopt;
}

bool readsReturnAddress(CodeAddress at, Decoder &decoder, const Architecture &abi) {
  constexpr unsigned maxInstructions = 12;
  const Register holder = abi.hasLinkRegister() ? abi.returnAddress : abi.stackPointer;
  for (unsigned count = 0; count < maxInstructions; ++count) {
    const Instruction *next = decoder.decode(at);
    if (!next)
      return true;
    for (const Effect &effect : next->effects) {
      const Operand &operand = effect.operand;
      // A prologue saves the link register, or lowers the stack pointer.
      if (abi.hasLinkRegister()
              ? effect.kind == Effect::Kind::Store && effect.source == holder
              : (operand.base == holder && operand.offset < 0) ||
                    (effect.kind == Effect::Kind::Subtract && effect.target == holder))
        return false;
      if (operand.base == holder || operand.index == holder || effect.source == holder)
        return true;
    }
    if (next->control != Control::Next)
      return next->condition != Condition::Always || next->delaySlot != DelaySlot::None ||
             !abi.hasLinkRegister();
    at.address += next->size;
  }
  return true;
}

} // namespace clew
