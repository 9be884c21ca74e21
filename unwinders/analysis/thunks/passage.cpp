#include "unwinders/analysis/thunks/passage.h"

#include "unwinders/analysis/machine/step.h"

namespace clew {
namespace {

using Kind = Value::Kind;

/// The longest linker's stub has about a dozen. An unoptimized wrapper spills every argument.
constexpr unsigned maxStubInstructions = 20;
constexpr unsigned maxWrapperInstructions = 96;
/// Alignment may leave this much between a stub's pieces.
constexpr Address maxGap = 4;
/// A retpoline calls past a trap for speculation, and no further.
constexpr Address maxLocalCall = 32;

bool isRelative(const Operand &operand) {
  return operand.base >= programCounter && operand.index == noRegister;
}

bool mayBeInThunk(const Instruction *instruction) {
  return !instruction ||
         (!instruction->involvesPredicate() && instruction->condition == Condition::Always &&
          instruction->control <= Control::Return);
}

} // namespace

class PassageReader::Reading {
public:
  Reading(PassageReader &reader, CodeAddress start, Expectation expectation);

  std::optional<Passage> run();

private:
  void execute(const Instruction &instruction, Address address);
  void noteUse(const Effect &effect);
  bool staysInside(const Instruction &instruction, CodeAddress next) const;
  std::optional<Passage> finish(bool isCall);

  const PassageReader &reader;
  Decoder &decoder;
  Machine &machine;
  const Architecture &abi;
  const Expectation expectation;
  InstructionArena scratch;
  CodeAddress at;
  State state;
  Passage passage;
  /// Written and not read since: meant for the callee.
  RegisterSet unread;
  bool writesMemory = false;
};

PassageReader::Reading::Reading(PassageReader &reader, CodeAddress start, Expectation expectation)
    : reader(reader), decoder(reader.decoder), machine(reader.machine), abi(machine.abi),
      expectation(expectation), at(start), state(State::atEntry(abi, start)) {
  // Only a compiler's code may count on being told its own address.
  for (const Register reg : machine.scratch - RegisterSet{abi.returnAddress})
    if (reg != abi.entryAddress || expectation != Expectation::Wrapper)
      state.registers[reg] = Value::entry(reg);
  if (reader.stubBase && expectation == Expectation::Stub)
    state.registers[abi.globalPointer] = machine.arithmetic.constant(*reader.stubBase);
  machine.literals.clear();
  passage.end = start.address;
}

void PassageReader::Reading::noteUse(const Effect &effect) {
  const RegisterSet used{effect.source, effect.operand.base, effect.operand.index};
  unread = (unread - used) | RegisterSet{effect.target};
  if (effect.target == abi.firstArgument && effect.target != noRegister)
    passage.adjustsFirstArgument =
        effect.kind != Effect::Kind::Load && used.contains(effect.target);
  if (effect.kind != Effect::Kind::Store)
    return;
  const Value address = machine.evaluate(effect.operand, state);
  const bool isOwn = address.isEntryOf(abi.stackPointer) && address.offset < 0;
  writesMemory |= !isOwn;
  if (abi.pushesArguments() && address == Value::entry(abi.stackPointer, abi.pushedByCall))
    passage.adjustsFirstArgument = true;
}

void PassageReader::Reading::execute(const Instruction &instruction, Address address) {
  if (reader.observer)
    reader.observer({address, address + instruction.size}, state);
  machine.execute(instruction, address, state);
  for (const Effect &effect : instruction.effects)
    noteUse(effect);
  unread = unread - RegisterSet{instruction.target.base, instruction.target.index};
  if (address - passage.end <= maxGap)
    passage.end = address + instruction.size;
  ++passage.instructions;
}

/// Whether a transfer to `next` is the thunk's own business. `at` is past the instruction.
bool PassageReader::Reading::staysInside(const Instruction &instruction, CodeAddress next) const {
  if (next.mode != at.mode && next.address - at.address <= maxGap)
    return true;
  if (!isRelative(instruction.target))
    return false;
  if (expectation == Expectation::Stub)
    return machine.image.isCode(next.address);
  return instruction.control == Control::Call && next.address - at.address <= maxLocalCall &&
         (expectation == Expectation::Nothing || next == at);
}

std::optional<Passage> PassageReader::Reading::run() {
  const unsigned limit =
      expectation == Expectation::Wrapper ? maxWrapperInstructions : maxStubInstructions;
  while (passage.instructions < limit) {
    passage.exit = at;
    const std::optional<Located> code = Located::fetch(decoder, at, &scratch);
    if (!code || !mayBeInThunk(code->instruction) || !mayBeInThunk(code->delaySlot))
      return std::nullopt;
    const Instruction *instruction = code->instruction;
    const Transfer transfer = step(machine, *code, Condition::Always, state,
                                   [&](const Instruction &each, Address address,
                                       State & /*state*/) { execute(each, address); });
    at = code->following();
    if (instruction->control == Control::Next) {
      // A stub that sets the callee's address may sit right before it, and need no jump.
      passage.destination = machine.arithmetic.constant(at.withModeBit());
      passage.target = at;
      if (abi.entryAddress != noRegister && state[abi.entryAddress] == passage.destination)
        return finish(false);
      continue;
    }

    passage.destination = transfer.target;
    const bool isCall = transfer.isCall;
    passage.isDirect = isRelative(instruction->target);
    passage.returnsToTarget = instruction->control == Control::Return;
    if (!passage.destination.is(Kind::Constant))
      return finish(isCall);
    passage.target = arrivalOf(abi, instruction->modeSwitch, at.mode,
                               machine.arithmetic.toAddress(passage.destination.offset));
    passage.switchesMode |= passage.target.mode != at.mode;
    if (!staysInside(*instruction, passage.target))
      return finish(isCall);
    if (isCall && !abi.hasLinkRegister())
      machine.link(machine.arithmetic.constant(at.withModeBit()), state);
    at = passage.target;
  }
  return std::nullopt;
}

std::optional<Passage> PassageReader::Reading::finish(bool isCall) {
  const Value &to = passage.destination;
  const bool isRegister = to.is(Kind::Entry) && to.offset == 0 && to.tag() != abi.returnAddress;
  const bool isCode = to.is(Kind::Constant) && machine.image.isCode(passage.target.address);
  if ((isCall && expectation == Expectation::Nothing) ||
      !(isRegister || isCode || to.is(Kind::Import)))
    return std::nullopt;

  if (to.is(Kind::Import))
    passage.slot = machine.arithmetic.toAddress(to.offset);
  for (const AddressRange &literal : merged(machine.literals))
    if (literal.start - passage.end <= maxGap)
      passage.end = literal.end;
  RegisterSet changed;
  for (const Register reg : RegisterSet::range(0, abi.registers.size() - 1))
    if (state[reg] != Value::entry(reg))
      changed.insert(reg);
  passage.passesAddress = abi.entryAddress != noRegister && state[abi.entryAddress] == to;
  if (passage.passesAddress)
    changed = changed - RegisterSet{abi.entryAddress};
  const RegisterSet base{abi.globalPointer};
  const RegisterSet kept =
      expectation == Expectation::Stub ? abi.calleeSaved - base : abi.calleeSaved | base;
  passage.keepsFrame = !isCall && machine.isFrameless(state) && (changed & kept).empty();
  passage.keepsArguments =
      !writesMemory && (changed & (unread | RegisterSet{abi.firstArgument})).empty();
  if (!abi.pushesArguments() && state[abi.firstArgument].isEntryOf(abi.firstArgument))
    passage.adjustment = state[abi.firstArgument].offset;
  if (passage.adjustment)
    passage.adjustsFirstArgument = passage.adjustment != 0;
  return passage;
}

std::optional<Passage> PassageReader::read(CodeAddress start, Expectation expectation) {
  return Reading(*this, start, expectation).run();
}

} // namespace clew
