#include "unwinders/plans/plan_table.h"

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

const Row *PlanTable::rowAt(Address address) const {
  const Function *function = functionAt(address);
  if (!function)
    return nullptr;
  return &*std::prev(std::ranges::upper_bound(function->rows, address, {}, &Row::start));
}

} // namespace clew
