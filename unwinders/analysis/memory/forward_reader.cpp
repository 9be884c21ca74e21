#include "unwinders/analysis/memory/forward_reader.h"

#include <llvm/Support/MathExtras.h>

namespace clew {
namespace {

constexpr unsigned maxForwardInstructions = 8192;
constexpr std::uint32_t farFromAddresses = 0x8000'0000;

} // namespace

ForwardReader::ForwardReader(const Image &image, Decoder &decoder)
    : abi(image.architecture), decoder(decoder), machine(image) {}

std::optional<ForwardReader::Reading> ForwardReader::read(CodeAddress start, bool isAfterCall) {
  firstTag = static_cast<std::uint32_t>(start.address) + farFromAddresses;
  sources.clear();
  visited.clear();
  Path first{.at = start};
  for (const Register reg : RegisterSet::range(0, abi.registers.size() - 1))
    first.state.registers.push_back(valueOf({.reg = reg}));
  if (isAfterCall)
    call(first);
  pending = {std::move(first)};

  std::optional<Reading> reading;
  while (!reading && !pending.empty()) {
    Path path = std::move(pending.front());
    pending.pop_front();
    reading = follow(std::move(path));
  }
  code = merged(std::move(code));
  return reading;
}

std::vector<AddressRange> ForwardReader::consulted() const {
  std::vector<AddressRange> ranges = code;
  llvm::append_range(ranges, machine.literals);
  return merged(std::move(ranges));
}

/// Goes as far as a call or a way out. The branches that it passes by are left in `pending`.
std::optional<ForwardReader::Reading> ForwardReader::follow(Path path) {
  while (visited.size() < maxForwardInstructions &&
         visited.insert({path.at.address, static_cast<unsigned>(path.assumed)}).second) {
    const Address address = path.at.address;
    const std::optional<Located> located = Located::fetch(decoder, path.at);
    code.push_back({address, address + (located ? located->size : 1)});
    if (!located || located->instruction->isUnusual ||
        (located->delaySlot && located->delaySlot->isUnusual))
      return std::nullopt;
    const Instruction *instruction = located->instruction;
    path.at = located->following();
    if (!runs(*instruction, path))
      continue;
    Transfer transfer = step(machine, *located, instruction->condition, path.state,
                             [&](const Instruction &each, Address at, State &state) {
                               execute(each, at, state, path.overwritten);
                             });
    // Windows reports a breakpoint at its `int3`, and the code goes on after it.
    if (instruction->control == Control::Trap && visited.size() == 1 && !abi.hasLinkRegister())
      continue;
    if (instruction->control == Control::Trap || instruction->control == Control::Stop)
      return std::nullopt;
    if (instruction->control == Control::SystemCall) {
      const Value number = path.state[abi.systemCalls.number];
      if (number.is(Value::Kind::Constant) &&
          llvm::is_contained(abi.systemCalls.exits, number.offset))
        return std::nullopt;
      machine.set(abi.systemCalls.result, {}, path.state);
    }
    if (instruction->control == Control::Next || instruction->control == Control::SystemCall)
      continue;

    if (instruction->condition != Condition::Always)
      pending.push_front(path);
    if (transfer.taken)
      path.state = std::move(*transfer.taken);
    const Value &target = transfer.target;
    // A call of the next instruction only reads the program counter.
    if (transfer.isCall && target == machine.arithmetic.constant(path.at.withModeBit())) {
      if (!abi.hasLinkRegister())
        machine.link(target, path.state);
      continue;
    }
    if (transfer.isCall) {
      call(path);
      pending.push_back(std::move(path));
      return std::nullopt;
    }
    // Any piece of unrolled code will do, and the first is sure to be one.
    if (!target.is(Value::Kind::Constant) && !target.is(Value::Kind::Index)) {
      std::optional<Rule> rule = ruleAtReturn(*instruction, address, target, path);
      if (!rule && takesJumpsForTailCalls && abi.hasLinkRegister())
        rule = ruleAtReturn(*instruction, address, path.state[abi.returnAddress], path);
      return rule ? std::optional<Reading>({std::move(*rule), address}) : std::nullopt;
    }
    path.at = arrivalOf(abi, instruction->modeSwitch, path.at.mode,
                        machine.arithmetic.toAddress(target.offset));
  }
  return std::nullopt;
}

/// Whether a predicated instruction runs on this path. If that is open, both cases are followed.
bool ForwardReader::runs(const Instruction &instruction, Path &path) {
  const auto [predicate, setsFlags] = path.predicates.next(instruction);
  if (predicate != Condition::Always && predicate == opposite(path.assumed))
    return false;
  if (predicate != Condition::Always && predicate != path.assumed)
    pending.emplace_front(path).assumed = opposite(predicate);
  if (setsFlags)
    path.assumed = Condition::Always;
  else if (predicate != Condition::Always)
    path.assumed = predicate;
  return true;
}

/// Machine knows only what was stored, so each word that is about to be loaded gets a slot first.
void ForwardReader::execute(const Instruction &instruction, Address address, State &state,
                            Slots &overwritten) {
  llvm::SmallVector<Value, 4> lent;
  for (const auto &[index, effect] : llvm::enumerate(instruction.effects)) {
    if (effect.kind != Effect::Kind::Load && effect.kind != Effect::Kind::Store)
      continue;
    State before = state;
    machine.execute({.effects = instruction.effects.take_front(index)}, address, before);
    const Value place = machine.evaluate(effect.operand, before);
    const auto isHit = [&](const Slot &slot) { return slot.overlaps(place, effect.size); };
    if (!sourceOf(place))
      continue;
    if (effect.kind == Effect::Kind::Store) {
      overwritten.push_back({place, {}, effect.size});
    } else if (effect.size >= abi.pointerSize && llvm::none_of(overwritten, isHit)) {
      lent.push_back(valueOf({.address = place}));
      state.slots.push_back({place, lent.back(), effect.size});
    }
  }
  machine.execute(instruction, address, state);
  llvm::erase_if(state.slots, [&](const Slot &slot) {
    return llvm::is_contained(lent, slot.value) && sourceOf(slot.value)->address == slot.address;
  });
}

void ForwardReader::call(Path &path) {
  machine.clobberForCall(machine.scratch, path.state);
  if (abi.calleesPopArguments)
    path.state.registers[abi.stackPointer] = Value::fresh(path.at.address);
  path.assumed = Condition::Always;
  path.topAtCall = path.state[abi.stackPointer];
  path.lastReturnAddress = path.at.address;
}

std::optional<Rule> ForwardReader::ruleAtReturn(const Instruction &exit, Address address,
                                                const Value &target, const Path &path) const {
  const Source *link = sourceOf(target);
  if (!link || target.offset != 0)
    return std::nullopt;
  const Value &top = path.state[abi.stackPointer];
  const bool wasPopped = link->address.hasBaseOf(top) && link->address.offset < top.offset;
  const bool isFromRegister =
      abi.hasLinkRegister() && (link->reg == abi.returnAddress ||
                                (link->reg != noRegister && exit.control == Control::Return));
  if (!wasPopped && !isFromRegister)
    return std::nullopt;
  // A call made with no frame at all, and code after it: the call never returns, and that code is
  // the next function.
  if (!abi.hasLinkRegister() && link->address == path.topAtCall &&
      address != path.lastReturnAddress)
    return std::nullopt;

  // A return may pop arguments too, so where calls push, the CFA is found from the slot.
  const Value cfa =
      abi.hasLinkRegister() ? top : machine.arithmetic.add(link->address, abi.pushedByCall);
  const std::optional<CfaRule> cfaRule = express(cfa);
  if (!cfaRule || (cfaRule->base == abi.stackPointer && cfaRule->offset < 0))
    return std::nullopt;
  Rule rule{.cfa = *cfaRule, .returnAddress = locate(target, cfa)};
  if (rule.returnAddress.kind == Location::Kind::Lost)
    return std::nullopt;
  rule.isSigned = abi.signingState != noRegister && path.state[abi.signingState].offset != 0;
  for (const Register reg : abi.calleeSaved)
    if (const Location place = locate(path.state[reg], cfa);
        place != Location{Location::Kind::InRegister, reg})
      rule.saved.push_back({reg, place});
  return rule;
}

Value ForwardReader::valueOf(const Source &source) {
  const std::size_t index = std::ranges::find(sources, source) - sources.begin();
  if (index == sources.size())
    sources.push_back(source);
  return Value::fresh(firstTag + index);
}

const ForwardReader::Source *ForwardReader::sourceOf(const Value &value) const {
  const std::uint32_t index = static_cast<std::uint32_t>(value.tag()) - firstTag;
  return value.is(Value::Kind::Fresh) && index < sources.size() && llvm::isInt<31>(value.offset)
             ? &sources[index]
             : nullptr;
}

std::optional<CfaRule> ForwardReader::express(const Value &cfa) const {
  const Source *source = sourceOf(cfa);
  if (!source)
    return std::nullopt;
  const auto offset = static_cast<std::int32_t>(cfa.offset);
  if (source->reg != noRegister)
    return CfaRule{.base = source->reg, .offset = offset};
  const Register base = sourceOf(source->address)->reg;
  if (base == noRegister)
    return std::nullopt;
  return CfaRule{base, true, static_cast<std::int32_t>(source->address.offset), offset};
}

Location ForwardReader::locate(const Value &value, const Value &cfa) const {
  const Source *source = sourceOf(value);
  if (!source || value.offset != 0)
    return {};
  if (source->reg != noRegister)
    return {Location::Kind::InRegister, source->reg};
  const Value &address = source->address;
  if (address.hasBaseOf(cfa))
    return {Location::Kind::AtCfa, noRegister, std::int32_t(address.offset - cfa.offset)};
  const Register base = sourceOf(address)->reg;
  return base == noRegister
             ? Location{}
             : Location{Location::Kind::AtRegister, base, std::int32_t(address.offset)};
}

} // namespace clew
