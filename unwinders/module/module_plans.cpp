// The part of Module that answers questions about code.
#include "disasm/support/text.h"
#include "unwinders/analysis/functions/veneers.h"
#include "unwinders/analysis/trampolines.h"
#include "unwinders/module/analysis_lock.h"
#include "unwinders/module/cache.h"
#include "unwinders/module/module.h"
#include "unwinders/module/policy.h"
#include "unwinders/module/stored_plans.h"
#include "unwinders/tables/compiler_tables.h"
#include "unwinders/tables/exception_index.h"

namespace clew {

bool Module::hasPlans() const {
  if (!derived->plans && isCached)
    derived->plans = findStoredPlans(key());
  return derived->plans.has_value();
}

llvm::Expected<PlanTable> Module::recoverPlans(RecoveryOptions options) const {
  options.compilerCovered = compilerCoverage();
  options.givenRuleAt = [this](Address address) -> std::optional<Rule> {
    const PlanTable &checked = checkedFdeAt(address);
    const Row *row = checked.rowAt(address);
    return row ? std::optional(checked.rules[row->rule]) : std::nullopt;
  };
  return clew::recoverPlans(*program, options);
}

llvm::Expected<const PlanTable &> Module::plans() const {
  if (mappedPaths && (derived->copy || !hasPlans())) {
    auto copy = whole();
    return copy ? copy->plans() : copy.takeError();
  }
  std::optional<AnalysisLock> lock;
  if (isCached && !SectionSizes{program->sizeOfCode()}.isSmall() && !hasPlans() &&
      lock.emplace(CacheFolder(Cache::defaultDirectory()), key()).isInterrupted)
    return makeError(interruption);
  if (!hasPlans()) {
    auto recovered = recoverPlans();
    if (!recovered)
      return recovered.takeError();
    if (isCheckedWhole()) {
      auto wrong = wrongFdes();
      if (!wrong)
        return wrong.takeError();
      recovered->replaceFdes(*wrong);
    }
    derived->plans = std::move(*recovered);
    if (isCached)
      storePlans(key(), *derived->plans);
  }
  return *derived->plans;
}

llvm::Expected<const PlanTable &> Module::plansWith(Address address) const {
  if (!mappedPaths || isCheckedWhole() || derived->plans || derived->copy)
    return plans();
  if (!derived->storedFunctions)
    derived->storedFunctions = std::make_shared<StoredFunctions>(key());
  if (const PlanTable *part = derived->storedFunctions->around(address))
    return *part;
  return plans();
}

std::optional<AddressRange> Module::boundsAt(Address address) const {
  const Symbol *symbol = program->symbolAt(address);
  CodeAddress start = symbol ? symbol->start : CodeAddress{};
  AddressRange bounds{start.address, start.address + (symbol ? symbol->size : 0)};
  if (const AddressRange *entry = rangeAt(compilerCoverage(), address))
    bounds = *entry;
  start.address = bounds.start;
  // Stubs and trampolines get their plans and their names from the code round them.
  if (!bounds.contains(address) || !program->isCode(address) ||
      program->regionAt(address)->holdsStubs() || recognizer().at(start) ||
      originOfVeneer(bounds, start.mode, recognizer().decoder(), program->architecture) ||
      readTrampoline(*program, recognizer().decoder(), start) ||
      readTrampoline(*program, recognizer().decoder(), {address, start.mode}))
    return std::nullopt;
  return bounds;
}

llvm::Expected<const PlanTable &> Module::plansAround(Address address) const {
  if (mappedPaths) {
    auto copy = whole();
    return copy ? copy->plansAround(address) : copy.takeError();
  }
  const std::optional<AddressRange> bounds = hasPlans() ? std::nullopt : boundsAt(address);
  if (!bounds)
    return plans();
  PlanTable &one = derived->plansOfOne;
  if (llvm::Error error = recoverPlans({.only = bounds}).moveInto(one))
    return error;
  // Other functions may lead to what its own start does not, as to a cold part.
  const Row *row = one.rowAt(address);
  if (one.compilerFunctionAt(address) ||
      (row && one.rules[row->rule].givesCaller() && row->basis == Basis::Proved))
    return one;
  return plans();
}

/// The dynamic loader has CFI for all but this, and is on the stack until `main` is called.
const Row *Module::outermostRowAt(Address address) const {
  constexpr Address maxSize = 256;
  const Address entry = program->entryPoint ? program->entryPoint->address : 0;
  const auto next = std::ranges::upper_bound(compilerCoverage(), entry, {}, &AddressRange::start);
  if (entry == 0 || next == compilerCoverage().end() || holds(compilerCoverage(), entry))
    return nullptr;
  const AddressRange bounds{entry, next->start};
  if (bounds.size() > maxSize || !bounds.contains(address))
    return nullptr;
  std::optional<PlanTable> &table = derived->plansOfEntry;
  if (!table)
    table = llvm::expectedToOptional(recoverPlans({.only = bounds}));
  const Row *row = table ? table->rowAt(address) : nullptr;
  return row && table->rules[row->rule].unknown == Reason::Outermost ? row : nullptr;
}

const FdeIndex &Module::fdes() const {
  if (!derived->fdes) {
    derived->fdes.emplace(std::array<const llvm::object::ObjectFile *, 2>{
        program->object.get(), program->debugObject.get()});
    releaseIfLarge();
  }
  return *derived->fdes;
}

const FunctionTable &Module::pdata() const {
  return derived->pdata ? *derived->pdata : derived->pdata.emplace(*program->object);
}

const FunctionTable::Entry *Module::pdataAt(Address address) const { return pdata().find(address); }

llvm::Expected<FoundRule> Module::ruleAt(FrameAddress frame, bool isFdeRight) const {
  using Source = FoundRule::Source;
  const Address address = frame.inside();
  const Architecture &abi = program->architecture;
  if (const FunctionTable::Entry *entry = pdataAt(address)) {
    if (frame.isReturnAddress)
      return FoundRule{Source::Pdata, derived->pdata->ruleInBody(*entry, address)};
    Decoder decoder(*program);
    return FoundRule{Source::Pdata, derived->pdata->ruleAt(*entry, address, decoder)};
  }
  if (const PlanTable *checked = isFdeRight ? nullptr : &checkedFdeAt(address);
      checked && checked->correctionAt(address))
    return FoundRule{Source::Recovered, checked->rules[checked->rowAt(address)->rule],
                     Basis::Proved};
  if (const FdeIndex::Entry *entry = fdeAt(address))
    return FoundRule{entry->isEhFrame ? Source::EhFrame : Source::DebugFrame,
                     ruleOfFde(*entry, address, abi)};

  // An entry that starts before the function may be another's, which the linker let run on.
  const ElfSegment *index = elf().findSegment(llvm::ELF::PT_ARM_EXIDX);
  const std::optional<IndexedRule> indexed =
      index && elf().machine == llvm::ELF::EM_ARM && frame.isReturnAddress
          ? lookUpExceptionIndex(*program, index->range(), address)
          : std::nullopt;
  if (const Symbol *symbol = program->symbolAt(address);
      indexed && symbol && indexed->start >= symbol->start.address)
    return FoundRule{Source::ExceptionIndex, indexed->rule};
  if (const Row *row = index ? nullptr : outermostRowAt(address))
    return FoundRule{Source::Recovered, derived->plansOfEntry->rules[row->rule], row->basis};
  auto table = plansWith(address);
  if (!table)
    return table.takeError();
  const Function *function = table->functionAt(address);
  const bool isEntered =
      function && table->rules[function->rows.front().rule] == Rule::atEntry(abi);
  if (indexed && (!isEntered || indexed->start >= function->range.start))
    return FoundRule{Source::ExceptionIndex, indexed->rule};
  const Row *row = table->rowAt(address);
  return row ? FoundRule{Source::Recovered, table->rules[row->rule], row->basis}
             : FoundRule{Source::Recovered, Rule::unknownBecause(Reason::Unreached)};
}

Mode Module::modeAt(Address address) const {
  if (!program->architecture.hasModeBit)
    return Mode::Standard;
  if (const Symbol *symbol = symbolAround(*program, address))
    return symbol->start.mode;
  auto table = plans();
  if (llvm::errorToBool(table.takeError()))
    return Mode::Standard;
  const Function *function = table->anyFunctionAt(address);
  return function ? function->mode : Mode::Standard;
}

ThunkRecognizer &Module::recognizer() const {
  return derived->recognizer ? *derived->recognizer
                             : derived->recognizer.emplace(*program, compilerCoverage());
}

const DynamicSymbols &Module::dynamicSymbols() const {
  return derived->dynamicSymbols ? *derived->dynamicSymbols
                                 : derived->dynamicSymbols.emplace(*program);
}

} // namespace clew
