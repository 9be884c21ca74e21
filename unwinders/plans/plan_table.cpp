#include "unwinders/plans/plan_table.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>

namespace clew {
namespace {

template <class Code> const Code *findIn(const std::vector<Code> &functions, Address address) {
  const auto after = std::ranges::upper_bound(
      functions, address, {}, [](const Code &function) { return function.range.start; });
  const bool isInside = after != functions.begin() && std::prev(after)->range.contains(address);
  return isInside ? &*std::prev(after) : nullptr;
}

} // namespace

const Function *PlanTable::functionAt(Address address) const { return findIn(functions, address); }

const Function *PlanTable::compilerFunctionAt(Address address) const {
  return findIn(compilerCovered, address);
}

const Thunk *PlanTable::thunkAt(Address address) const { return findIn(thunks, address); }

const Correction *PlanTable::correctionAt(Address address) const {
  return findIn(corrections, address);
}

void PlanTable::append(const PlanTable &other, Function function) {
  llvm::SmallDenseMap<std::uint32_t, std::uint32_t, 16> indices;
  const auto copy = [&](std::uint32_t rule) {
    const auto [entry, isNew] = indices.try_emplace(rule, rules.size());
    if (isNew)
      rules.push_back(other.rules[rule]);
    return entry->second;
  };
  for (Row &row : function.rows)
    row.rule = copy(row.rule);
  const std::size_t before = corrections.size();
  for (auto next = std::ranges::lower_bound(other.corrections, AddressRange{function.range.start},
                                            {}, &Correction::range);
       next != other.corrections.end() && function.range.contains(next->range.start); ++next)
    corrections.push_back({next->range, copy(next->given)});
  coverage.corrected += corrections.size() != before;
  functions.push_back(std::move(function));
}

void PlanTable::replaceFdes(const PlanTable &other) {
  const std::size_t before = functions.size();
  for (Function function : other.functions) {
    const Function *fde = compilerFunctionAt(function.range.start);
    if (!fde)
      continue;
    function.name = fde->name;
    function.isNamedByFile = fde->isNamedByFile;
    append(other, std::move(function));
  }
  std::erase_if(compilerCovered,
                [&](const Function &fde) { return other.functionAt(fde.range.start) != nullptr; });
  std::ranges::inplace_merge(functions, functions.begin() + static_cast<std::ptrdiff_t>(before), {},
                             &Function::range);
  std::ranges::sort(corrections, {}, &Correction::range);
}

const Row *PlanTable::rowAt(Address address) const {
  const Function *function = functionAt(address);
  if (!function)
    return nullptr;
  return &*std::prev(std::ranges::upper_bound(function->rows, address, {}, &Row::start));
}

void PlanTable::dropOpenDepths() {
  const auto lost = static_cast<std::uint32_t>(rules.size());
  for (Function &function : functions)
    for (Row &row : function.rows)
      if (row.basis == Basis::OpenDepth && rules[row.rule].givesCaller()) {
        rules.resize(lost + 1, Rule::unknownBecause(Reason::StackPointerLost));
        row.rule = lost;
      }
}

void PlanTable::setRule(Address address, Mode mode, const Rule &rule) {
  const Row row{.start = address, .rule = static_cast<std::uint32_t>(rules.size())};
  rules.push_back(rule);
  const auto function = std::ranges::upper_bound(
      functions, address, {}, [](const Function &each) { return each.range.end; });
  if (function == functions.end() || !function->range.contains(address)) {
    // Where bit 0 tells the mode, a function cannot start at an odd address.
    const Address start = mode == Mode::Compressed ? address & ~Address{1} : address;
    functions.insert(function, {.range = {start, address + 1},
                                .mode = mode,
                                .name = "gap_" + llvm::utohexstr(start, /*LowerCase=*/true),
                                .rows = {{.start = start, .rule = row.rule}}});
    return;
  }
  std::vector<Row> &rows = function->rows;
  if (const Row *after = function->range.contains(address + 1) ? rowAt(address + 1) : nullptr;
      after && after->start <= address)
    rows.insert(rows.begin() + (after - rows.data()) + 1,
                {address + 1, after->cause, after->rule, after->note, after->basis});
  std::erase_if(rows, [&](const Row &each) { return each.start == address; });
  rows.insert(std::ranges::upper_bound(rows, address, {}, &Row::start), row);
}

} // namespace clew
