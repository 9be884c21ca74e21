#include "unwinders/thunks/stub_rules.h"

#include "unwinders/frames/rule_reader.h"

namespace clew {
namespace {

struct Visit {
  Address end = 0;
  Rule rule;
};
using Visits = std::map<Address, Visit>;

/// Runs every call into the stubs, bound and unbound.
Visits visit(ThunkRecognizer &recognizer, llvm::ArrayRef<Thunk> thunks) {
  const Image &image = recognizer.image;
  const Architecture &abi = image.architecture;
  Visits visits;
  PassageReader &reader = recognizer.passageReader();
  reader.observer = [&](AddressRange range, const State &state) {
    const Rule rule = readRule(state, abi, {});
    const auto [entry, isNew] = visits.try_emplace(range.start, Visit{range.end, rule});
    // Shared code may be reached with two different frames, and nothing tells them apart.
    if (!isNew && entry->second.rule != rule)
      entry->second.rule = Rule::unknownBecause(Reason::Contradictory);
  };
  for (const Thunk &thunk : thunks) {
    if (thunk.kind == Thunk::Kind::Lazy && !thunk.boundSlot)
      continue;
    reader.read(thunk.start(), Expectation::Stub);
    const Address unbound =
        thunk.slot ? image.readInteger(*thunk.slot, abi.pointerSize).value_or(0) : 0;
    if (image.isCode(unbound) && holdsStubs(*image.regionAt(unbound)))
      reader.read(abi.codeAddress(unbound), Expectation::Stub);
  }
  reader.observer = nullptr;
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
  std::vector<Thunk> stubs;
  llvm::copy_if(plans.thunks, std::back_inserter(stubs), [&](const Thunk &thunk) {
    return holdsStubs(*recognizer.image.regionAt(thunk.range.start)) &&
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
