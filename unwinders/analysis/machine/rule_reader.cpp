#include "unwinders/analysis/machine/rule_reader.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Support/MathExtras.h>

namespace clew {
namespace {

/// Larger distances come only from misread code.
bool isSane(std::int64_t offset) { return llvm::isInt<31>(offset); }

class RuleReader {
public:
  RuleReader(const State &state, const Architecture &abi, const RegisterUse &registerUse)
      : state(state), abi(abi), registerUse(registerUse) {
    for (const Slot &slot : llvm::reverse(state.slots))
      if (const auto reg = static_cast<Register>(slot.value.tag());
          slot.value == Value::entry(reg) && reg < slotOf.size() && locate(slot)) {
        inSlots.insert(reg);
        slotOf[reg] = &slot;
      }
  }

  Rule read() const;

private:
  std::optional<CfaRule> findCfa() const;
  Rule readFromAllocation() const;
  Location find(Register reg) const;
  void addInterrupted(Rule &rule) const;
  std::optional<Location> locate(const Slot &slot) const;
  /// The steadiest register whose value `accept` takes.
  template <class Predicate> Register findRegister(Predicate accept) const {
    const RegisterSet all = RegisterSet::range(0, abi.registers.size() - 1);
    for (const RegisterSet choice :
         {RegisterSet{registerUse.frameRegister}, RegisterSet{abi.stackPointer}, abi.framePointers,
          abi.calleeSaved, all})
      for (const Register reg : choice)
        if (accept(state[reg]))
          return reg;
    return noRegister;
  }
  Register findBaseOf(const Value &address) const {
    return findRegister([&](const Value &value) {
      return value.hasBaseOf(address) && isSane(value.offset) && isSane(address.offset);
    });
  }

  const State &state;
  const Architecture &abi;
  const RegisterUse &registerUse;
  /// The registers whose entry values are in a slot that can be found, and the first such slot.
  RegisterSet inSlots;
  std::array<const Slot *, RegisterSet::capacity> slotOf;
};

std::optional<CfaRule> RuleReader::findCfa() const {
  const Value cfa = Value::entry(abi.stackPointer, abi.pushedByCall);
  std::optional<CfaRule> direct;
  if (const Register base = findBaseOf(cfa); base != noRegister)
    direct = {.base = base, .offset = std::int32_t(cfa.offset - state[base].offset)};
  // A copy in any other register is less steady than one in a slot.
  if (direct && (direct->base == abi.stackPointer || abi.framePointers.contains(direct->base)))
    return direct;
  for (const Slot &slot : state.slots) {
    if (!slot.value.hasBaseOf(cfa) || !isSane(slot.value.offset))
      continue;
    if (const Register base = findBaseOf(slot.address); base != noRegister)
      return CfaRule{base, true, std::int32_t(slot.address.offset - state[base].offset),
                     std::int32_t(cfa.offset - slot.value.offset)};
  }
  return direct;
}

std::optional<Location> RuleReader::locate(const Slot &slot) const {
  if (slot.address.isEntryOf(abi.stackPointer) && isSane(slot.address.offset))
    return Location{Location::Kind::AtCfa, noRegister,
                    std::int32_t(slot.address.offset - abi.pushedByCall)};
  if (const Register base = findBaseOf(slot.address); base != noRegister)
    return Location{Location::Kind::AtRegister, base,
                    std::int32_t(slot.address.offset - state[base].offset)};
  return std::nullopt;
}

Location RuleReader::find(Register reg) const {
  const Value wanted = Value::entry(reg);
  const bool isUnchanged = state[reg] == wanted;
  // A register that is pushed but never written only makes room, which a callee may then fill.
  // Any other is safest in its slot: that holds on paths that the analysis did not see, too.
  if (inSlots.contains(reg) && (!isUnchanged || registerUse.written.contains(reg)))
    return *locate(*slotOf[reg]);
  const Register holder =
      isUnchanged ? reg : findRegister([&](const Value &value) { return value == wanted; });
  return holder == noRegister ? Location{} : Location{Location::Kind::InRegister, holder};
}

[[gnu::noinline]] Rule RuleReader::readFromAllocation() const {
  const Value &top = state[abi.stackPointer];
  const Register size = findRegister([&](const Value &value) {
    return value.isAllocationOf(top) && isSane(value.offset) && isSane(top.offset);
  });
  if (size == noRegister)
    return Rule::unknownBecause(Reason::StackPointerLost);
  return readComputedRule(state, {top.offset, size, -state[size].offset, {llvm::dwarf::DW_OP_plus}},
                          abi, registerUse);
}

Rule RuleReader::read() const {
  if (state.isOutermost)
    return Rule::unknownBecause(Reason::Outermost);
  const std::optional<CfaRule> cfa = findCfa();
  const Value &top = state[abi.stackPointer];
  if (!cfa && !top.isScaled())
    return readFromAllocation();
  Rule rule{.cfa = cfa.value_or(CfaRule{}), .returnAddress = find(abi.returnAddress)};
  // addvl sp, sp, #-2; sub sp, sp, #16
  if (!cfa) {
    ByteWriter out({});
    out.pushRegister(abi.registers[abi.stackPointer].dwarfNumber, -top.offset);
    out.pushRegister(abi.registers[abi.vectorGranules].dwarfNumber, 0);
    out.u8(llvm::dwarf::DW_OP_consts);
    out.sleb(-std::int64_t{top.tag()});
    out.append({llvm::dwarf::DW_OP_mul, llvm::dwarf::DW_OP_plus});
    rule.cfa = {.offset = rule.addExpression(llvm::toStringRef(out.take())), .isExpression = true};
  }
  if (rule.returnAddress.kind == Location::Kind::Lost)
    return Rule::unknownBecause(Reason::ReturnAddressLost);
  rule.isSigned =
      abi.signingState != noRegister && state[abi.signingState] != Value::entry(abi.signingState);
  if (const Register kept = registerUse.alsoKept; kept != noRegister)
    rule.saved.push_back({kept, find(kept)});
  for (const Register reg : abi.calleeSaved) {
    if (state[reg] == Value::entry(reg) && !(registerUse.written & inSlots).contains(reg))
      continue;
    if (const Location location = find(reg); location != Location{Location::Kind::InRegister, reg})
      rule.saved.push_back({reg, location});
  }
  if (state.link != noRegister)
    addInterrupted(rule);
  return rule;
}

/// The caller of such code still needs its link register, and after a trap all the others too.
[[gnu::noinline]] void RuleReader::addInterrupted(Rule &rule) const {
  rule.saved.push_back({abi.returnAddress, find(state.link)});
  rule.isSignalFrame = state.link == abi.trapLink;
  if (rule.isSignalFrame) {
    for (const Register reg : RegisterSet::range(0, abi.coreRegisters.general.size() - 1) -
                                  abi.calleeSaved -
                                  RegisterSet{abi.stackPointer, abi.returnAddress})
      if (state[reg] != Value::entry(reg))
        rule.saved.push_back({reg, find(reg)});
    // The trap has overwritten it.
    rule.saved.push_back({abi.trapLink, {}});
  }
  std::ranges::sort(rule.saved);
}

Value contentsOf(const State &state, Value base, std::int64_t offset, const Architecture &abi) {
  const Slot *slot = state.slotAt(Arithmetic(abi.pointerSize).add(base, offset));
  return slot ? slot->value : Value{};
}

} // namespace

[[gnu::flatten]] Rule readRule(const State &state, const Architecture &abi,
                               const RegisterUse &registerUse) {
  return RuleReader(state, abi, registerUse).read();
}

Rule readComputedRule(State state, const VariableDepth &depth, const Architecture &abi,
                      const RegisterUse &registerUse) {
  // What was stored since has no place that holds at every depth.
  llvm::erase_if(state.slots, [](const Slot &slot) { return slot.address.is(Value::Kind::Fresh); });
  state.registers[abi.stackPointer] = Value::entry(abi.stackPointer, depth.offset);
  Rule rule = readRule(state, abi, registerUse);
  if (!rule.isPlain() || rule.cfa.base != abi.stackPointer)
    return rule;

  ByteWriter out({});
  out.pushRegister(abi.registers[abi.stackPointer].dwarfNumber, rule.cfa.offset);
  out.pushRegister(abi.registers[depth.reg].dwarfNumber, depth.addend);
  out.append(depth.operations);
  rule.cfa = {.offset = rule.addExpression(llvm::toStringRef(out.take())), .isExpression = true};
  return rule;
}

std::optional<State> stateUnder(const Rule &rule, CodeAddress start, const Architecture &abi) {
  if (!rule.isPlain() || rule.cfa.isIndirect)
    return std::nullopt;
  if (rule.listsLink(abi))
    return std::nullopt;
  State state = State::atEntry(abi, start);
  if (abi.entryAddress != noRegister)
    state.registers[abi.entryAddress] = {};
  if (rule.isSigned)
    ++state.registers[abi.signingState].offset;
  state.slots.clear();
  const auto inFrame = [&](std::int64_t offset) {
    return Value::entry(abi.stackPointer, abi.pushedByCall + offset);
  };
  llvm::SmallVector<SavedRegister, 16> places{{abi.returnAddress, rule.returnAddress}};
  llvm::append_range(places, rule.saved);
  for (const SavedRegister &saved : places)
    state.registers[saved.reg] = {};
  for (const auto &[reg, place] : places)
    if (place.kind == Location::Kind::AtCfa)
      state.slots.push_back({inFrame(place.offset), Value::entry(reg), abi.registers[reg].size});
    else if (place.kind == Location::Kind::InRegister)
      state.registers[place.base] = Value::entry(reg);
    else if (place.kind != Location::Kind::Lost)
      return std::nullopt;
  state.registers[abi.stackPointer] = Value::fresh(start.address);
  state.registers[rule.cfa.base] = inFrame(-std::int64_t{rule.cfa.offset});
  return state;
}

bool proves(const State &state, const CfaRule &cfa, const Architecture &abi) {
  const Value base =
      cfa.isIndirect ? contentsOf(state, state[cfa.base], cfa.offset, abi) : state[cfa.base];
  return Arithmetic(abi.pointerSize).add(base, cfa.isIndirect ? cfa.addend : cfa.offset) ==
         Value::entry(abi.stackPointer, abi.pushedByCall);
}

bool proves(const State &state, Register reg, const Location &location, const Architecture &abi) {
  const Value wanted = Value::entry(reg);
  switch (location.kind) {
  case Location::Kind::InRegister:
    return state[location.base] == wanted;
  case Location::Kind::AtCfa:
    return contentsOf(state, Value::entry(abi.stackPointer, abi.pushedByCall), location.offset,
                      abi) == wanted;
  case Location::Kind::AtRegister:
    return contentsOf(state, state[location.base], location.offset, abi) == wanted;
  default:
    return false;
  }
}

} // namespace clew
