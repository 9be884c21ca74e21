#include "unwinders/analysis/thunks/stub_rules.h"

#include "disasm/support/byte_writer.h"
#include "unwinders/analysis/machine/rule_reader.h"

#include <llvm/BinaryFormat/Dwarf.h>

namespace clew {
namespace {

using namespace llvm::dwarf;

/// One call's way past one instruction.
struct Visit {
  Address end = 0;
  Rule rule;
  /// Where the call's destination is meanwhile, by the stack pointer if it is in memory.
  Location destination;
  /// The slot that the destination came from, if that is the loader's own.
  std::optional<Address> loaderSlot;
};
using Visits = std::map<Address, Visit>;

Location placeOf(const Value &value, const State &state, const Architecture &abi) {
  if (const Slot *slot = state.slotHolding(value);
      slot && slot->address.hasBaseOf(state[abi.stackPointer]))
    return {Location::Kind::AtRegister, abi.stackPointer,
            static_cast<std::int32_t>(slot->address.offset - state[abi.stackPointer].offset)};
  const auto *holder = std::ranges::find(state.registers, value);
  if (holder == state.registers.end())
    return {};
  return {Location::Kind::InRegister, static_cast<Register>(holder - state.registers.begin())};
}

/// The rule for an instruction at `at` that calls share whether or not they are on their way to the
/// loader, with more on the stack. Their destinations tell them apart.
Rule sharedRule(Address at, const Visit &bound, const Visit &lazy, const Architecture &abi) {
  Rule rule = bound.rule;
  rule.cfa.offset = lazy.rule.cfa.offset;
  if (!rule.isPlain() || rule != lazy.rule || rule.cfa.isIndirect || bound.loaderSlot ||
      !lazy.loaderSlot || bound.destination != lazy.destination ||
      lazy.destination.kind == Location::Kind::Lost)
    return Rule::unknownBecause(Reason::Contradictory);

  ByteWriter out({});
  out.pushRegister(abi.registers[rule.cfa.base].dwarfNumber, bound.rule.cfa.offset);
  out.pushRegister(abi.registers[lazy.destination.base].dwarfNumber, lazy.destination.offset);
  if (lazy.destination.kind == Location::Kind::AtRegister)
    out.u8(DW_OP_deref);
  out.pushRegister(abi.signalFrames.programCounterColumn,
                   static_cast<std::int64_t>(*lazy.loaderSlot - at));
  out.append({DW_OP_deref, DW_OP_eq, DW_OP_consts});
  out.sleb(lazy.rule.cfa.offset - bound.rule.cfa.offset);
  out.append({DW_OP_mul, DW_OP_plus});
  rule.cfa = {.offset = rule.addExpression(llvm::toStringRef(out.take())), .isExpression = true};
  return rule;
}

/// Adds the instructions of one call into the stubs.
void visitCall(ThunkRecognizer &recognizer, CodeAddress start, Visits &visits) {
  const Image &image = recognizer.image;
  std::vector<std::pair<AddressRange, State>> steps;
  PassageReader &reader = recognizer.passageReader();
  reader.observer = [&](AddressRange range, const State &state) {
    steps.emplace_back(range, state);
  };
  const Passage passage = reader.read(start, Expectation::Stub).value_or(Passage{});
  reader.observer = nullptr;
  const bool isForCallee = recognizer.boundSlotOf(passage) != nullptr;
  for (const auto &[range, state] : steps) {
    const Visit visit{range.end, readRule(state, image.architecture, {}),
                      placeOf(passage.destination, state, image.architecture),
                      isForCallee ? std::nullopt : passage.slot};
    if (Visit &known = visits.try_emplace(range.start, visit).first->second;
        known.rule != visit.rule)
      known.rule = Rule::unknownBecause(Reason::Contradictory);
  }
}

/// Runs every call into the stubs, bound and unbound.
Visits visit(ThunkRecognizer &recognizer, llvm::ArrayRef<Thunk> thunks) {
  const Image &image = recognizer.image;
  const Architecture &abi = image.architecture;
  Visits visits;
  Visits lazyVisits;
  for (const Thunk &thunk : thunks) {
    if (thunk.kind == Thunk::Kind::Lazy && !thunk.boundSlot)
      continue;
    visitCall(recognizer, thunk.start(), thunk.kind == Thunk::Kind::Lazy ? lazyVisits : visits);
    const Address unbound =
        thunk.slot ? image.readInteger(*thunk.slot, abi.pointerSize).value_or(0) : 0;
    if (image.isCode(unbound) && image.regionAt(unbound)->holdsStubs())
      visitCall(recognizer, abi.codeAddress(unbound), lazyVisits);
  }
  for (const auto &[at, lazy] : lazyVisits)
    if (Visit &known = visits.try_emplace(at, lazy).first->second; known.rule != lazy.rule)
      known.rule = sharedRule(at, known, lazy, abi);
  return visits;
}

std::uint32_t intern(PlanTable &plans, const Rule &rule, std::vector<std::uint32_t> &known) {
  for (const std::uint32_t index : known)
    if (plans.rules[index] == rule)
      return index;
  plans.rules.push_back(rule);
  return known.emplace_back(plans.rules.size() - 1);
}

} // namespace

void addStubRules(ThunkRecognizer &recognizer, PlanTable &plans) {
  // clang's CFI for a retpoline leaves out the call that it makes to itself.
  std::erase_if(plans.compilerCovered, [&](const Function &function) {
    const Thunk *thunk = plans.thunkAt(function.range.start);
    return thunk && thunk->kind == Thunk::Kind::Retpoline && thunk->range == function.range;
  });
  std::vector<Thunk> stubs;
  llvm::copy_if(plans.thunks, std::back_inserter(stubs), [&](const Thunk &thunk) {
    return (recognizer.image.regionAt(thunk.range.start)->holdsStubs() ||
            thunk.kind == Thunk::Kind::Retpoline) &&
           !plans.compilerFunctionAt(thunk.range.start) &&
           !plans.compilerFunctionAt(thunk.range.end - 1);
  });
  const Visits visits = visit(recognizer, stubs);
  std::vector<Function> made;
  std::vector<std::uint32_t> known;
  for (const Thunk &stub : stubs) {
    Function function{.range = stub.range, .mode = stub.mode};
    Address done = stub.range.start;
    for (auto next = visits.lower_bound(done);
         next != visits.end() && stub.range.contains(next->first); ++next) {
      if (next->first != done)
        function.rows.push_back(
            {done, 0, intern(plans, Rule::unknownBecause(Reason::Unreached), known)});
      function.rows.push_back({next->first, 0, intern(plans, next->second.rule, known)});
      done = next->second.end;
    }
    if (!function.rows.empty())
      made.push_back(std::move(function));
  }

  std::erase_if(plans.functions, [&](const Function &function) {
    const auto after = std::ranges::upper_bound(
        made, function.range.start, {}, [](const Function &stub) { return stub.range.end; });
    return after != made.end() && after->range.start < function.range.end;
  });
  const auto middle = plans.functions.insert(plans.functions.end(), made.begin(), made.end());
  std::ranges::inplace_merge(plans.functions, middle, {}, &Function::range);
}

} // namespace clew
