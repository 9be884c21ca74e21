// The part of Module that checks what others claim of its code.
#include "unwinders/analysis/audit/table_audit.h"
#include "unwinders/analysis/audit/tail_calls.h"
#include "unwinders/analysis/solver/workspace.h"
#include "unwinders/module/module.h"
#include "unwinders/module/policy.h"
#include "unwinders/tables/compiler_tables.h"

namespace clew {

Summaries &Module::summaries() const {
  if (derived->summaries)
    return *derived->summaries;
  std::vector<Address> starts;
  for (const AddressRange &range : compilerCoverage())
    starts.push_back(range.start);
  for (const Symbol &symbol : program->symbols)
    starts.push_back(symbol.start.address);
  std::ranges::inplace_merge(starts, starts.begin() + std::ssize(compilerCoverage()));
  starts.erase(std::ranges::unique(starts).begin(), starts.end());
  return *(derived->summaries = std::make_shared<Summaries>(*program, std::move(starts)));
}

Workspace &Module::workspace() const {
  if (!derived->workspace)
    derived->workspace = std::make_shared<Workspace>(*program);
  return *derived->workspace;
}

bool Module::isCheckedWhole() const { return SectionSizes{program->sizeOfCode()}.isSmall(); }

const PlanTable &Module::checkedFdeAt(Address address) const {
  static const PlanTable none;
  const FdeIndex::Entry *entry = fdeAt(address);
  if (!entry)
    return none;
  const auto [known, isNew] = derived->checkedFdes.try_emplace(entry->range.start);
  if (!isNew)
    return known->second;
  known->second = auditFde(*entry, *program, summaries(), workspace());
  releaseIfLarge();
  return known->second;
}

llvm::Expected<const PlanTable &> Module::wrongFdes() const {
  static const PlanTable none;
  if (fdes().entries.empty())
    return none;
  if (!derived->wrongFdes)
    if (llvm::Error error =
            auditAllFdes(fdes(), *program, summaries()).moveInto(derived->wrongFdes))
      return error;
  return *derived->wrongFdes;
}

llvm::Expected<PlanTable> Module::compilerPlans() const {
  auto wrong = wrongFdes();
  if (!wrong)
    return wrong.takeError();
  PlanTable table = readCompilerPlans(*program, fdes());
  std::erase_if(table.functions,
                [&](const Function &function) { return wrong->functionAt(function.range.start); });
  for (const Function &function : wrong->functions)
    table.append(*wrong, function);
  std::ranges::sort(table.functions, {}, &Function::range);
  return table;
}

std::optional<AddressRange> Module::functionAround(Address address) const {
  if (const AddressRange *entry = rangeAt(compilerCoverage(), address))
    return *entry;
  if (const Symbol *symbol = symbolAround(*program, address))
    return AddressRange{symbol->start.address, symbol->start.address + symbol->size};
  auto table = plans();
  const Function *function =
      llvm::errorToBool(table.takeError()) ? nullptr : table->functionAt(address);
  return function ? std::optional(function->range) : std::nullopt;
}

const std::optional<std::vector<AddressRange>> &
Module::functionsReachedBy(CodeAddress callee) const {
  const auto [known, isNew] = derived->reached.try_emplace(callee);
  if (isNew)
    known->second = clew::functionsReachedBy(
        callee, *program, [&](Address at) { return functionAround(at); }, summaries(), workspace());
  return known->second;
}

} // namespace clew
