#include "unwinders/walker/module_tables.h"

#include "disasm/crash_guard.h"
#include "disasm/pe/pdb.h"
#include "disasm/pe/pe_reader.h"
#include "unwinders/plans/compiler_tables.h"
#include "unwinders/recover.h"
#include "unwinders/walker/exception_index.h"
#include "unwinders/walker/stored_plans.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Object/ObjectFile.h>

namespace clew {
namespace {

constexpr std::uint64_t maxInMemorySize = 1 << 28;

SourceLine lineOf(const llvm::DILineInfo &info) {
  const auto known = [](const std::string &text) {
    return text == llvm::DILineInfo::BadString ? "" : text;
  };
  return {llvm::demangle(known(info.FunctionName)), known(info.FileName), info.Line};
}

} // namespace

ModuleTables::ModuleTables(CompanionCache &cache, bool isProgram)
    : cache(cache), isProgram(isProgram) {}

ModuleTables::~ModuleTables() = default;

llvm::Expected<std::unique_ptr<ModuleTables>>
ModuleTables::open(const Snapshot &snapshot, const LoadedModule &module, CompanionCache &cache) {
  auto tables = std::make_unique<ModuleTables>(cache, module.isProgram);
  if (module.state == LoadedModule::State::InMemory) {
    const std::string bytes =
        snapshot.readBytes(module.range.start, std::min(module.range.size(), maxInMemorySize));
    auto image = snapshot.isWindows ? readLoadedPe(bytes, module.range.start)
                                    : Image::read(llvm::MemoryBuffer::getMemBufferCopy(bytes));
    if (llvm::Error failure = std::move(image).moveInto(tables->inMemory))
      return failure;
    return tables;
  }
  // A broken debug file costs names and lines, but not the backtrace.
  auto withDebugFile = ModuleFiles::open(module.path, module.debugPath);
  if (!withDebugFile)
    tables->noteFailure(llvm::toString(withDebugFile.takeError()));
  auto files = withDebugFile ? std::move(*withDebugFile) : ModuleFiles::open(module.path);
  if (!files)
    return files.takeError();
  tables->files = std::make_unique<ModuleFiles>(std::move(*files));
  return tables;
}

const FdeIndex::Entry *ModuleTables::fdeAt(Address address) {
  if (!ownFdes)
    ownFdes.emplace(*image().object);
  if (const FdeIndex::Entry *entry = ownFdes->find(address); entry || !image().debugObject)
    return entry;
  if (!debugFdes)
    debugFdes.emplace(*image().debugObject);
  return debugFdes->find(address);
}

const FunctionTable::Entry *ModuleTables::pdataAt(Address address) {
  if (!pdata)
    pdata.emplace(*image().object);
  return pdata->find(address);
}

const Symbol *ModuleTables::symbolAt(Address address) const {
  const auto startOf = [](const Symbol &symbol) { return symbol.start.address; };
  const std::vector<Symbol> &symbols = image().symbols;
  const auto after = std::ranges::upper_bound(symbols, address, {}, startOf);
  if (after == symbols.begin())
    return nullptr;
  const Symbol &best = *std::ranges::lower_bound(symbols, startOf(*std::prev(after)), {}, startOf);
  return address - startOf(best) < std::max<std::uint64_t>(best.size, 1) ? &best : nullptr;
}

const PlanTable &ModuleTables::plans() {
  if (recovered)
    return *recovered;
  auto found =
      files ? obtainPlans(*files, cache)
            : recoverPlans(image(), {.compilerCovered = readCompilerCoverage(*image().object)});
  analysisFailure = llvm::toString(std::move(found).moveInto(recovered.emplace()));
  return *recovered;
}

AddressRange ModuleTables::exceptionIndex() const {
  if (files && files->elf().machine == llvm::ELF::EM_ARM)
    for (const ElfSegment &segment : files->elf().segments)
      if (segment.type == llvm::ELF::PT_ARM_EXIDX)
        return {segment.address, segment.address + segment.size};
  return {};
}

Step ModuleTables::stepAt(Address address, bool isInCall) {
  if (const FunctionTable::Entry *entry = pdataAt(address)) {
    if (isInCall)
      return {Method::Pdata, Recipe::of(pdata->ruleInBody(*entry, address))};
    Decoder decoder(image());
    return {Method::Pdata, Recipe::of(pdata->ruleAt(*entry, address, decoder))};
  }
  if (const FdeIndex::Entry *entry = fdeAt(address))
    return {entry->isEhFrame ? Method::EhFrame : Method::DebugFrame,
            Recipe::of(*entry, address, image().architecture)};

  // An entry that starts before the function may be another's, which the linker let run on.
  const std::optional<IndexedRule> indexed =
      isInCall ? lookUpExceptionIndex(image(), exceptionIndex(), address) : std::nullopt;
  if (const Symbol *symbol = symbolAt(address);
      indexed && symbol && indexed->start >= symbol->start.address)
    return {Method::ExceptionIndex, Recipe::of(indexed->rule)};
  const Function *function = plans().functionAt(address);
  const Rule unreached = Rule::unknownBecause(Reason::Unreached);
  const Rule &rule = function ? plans().rules[plans().rowAt(address)->rule] : unreached;
  const bool isEntryPoint =
      function && plans().rules[function->rows.front().rule] == Rule::atEntry(image().architecture);
  if (indexed && (!isEntryPoint || indexed->start >= function->range.start))
    return {Method::ExceptionIndex, Recipe::of(indexed->rule)};
  if (!analysisFailure.empty())
    return {.ending = Ending{"unreadable-module", "its module has no plans: " + analysisFailure}};
  return {Method::Recovered, Recipe::of(rule)};
}

void ModuleTables::noteFailure(const std::string &cause) {
  if (firstFailure.empty())
    firstFailure = cause;
}

void ModuleTables::addSourceLines(Address address, CodePlace &place) {
  if (const Pdb *pdb = files ? files->pdb() : nullptr) {
    std::tie(place.source.file, place.source.line) = pdb->lineAt(address);
    if (pdb->hasCrashed())
      noteFailure("its PDB is damaged");
  }
  if (files && files->dwarf().findSection(".debug_line") && !hasDwarfCrashed)
    hasDwarfCrashed = !survives(dwarf, [&] { addDwarfLines(address, place); });
  if (hasDwarfCrashed)
    noteFailure("its DWARF is damaged");
}

void ModuleTables::addDwarfLines(Address address, CodePlace &place) {
  if (!dwarf) {
    const bool isSeparate = image().debugObject && &files->dwarf() != &files->elf();
    const auto note = [this](llvm::Error error) {
      noteFailure("in its DWARF, " + llvm::toString(std::move(error)));
    };
    dwarf = llvm::DWARFContext::create(isSeparate ? *image().debugObject : *image().object,
                                       llvm::DWARFContext::ProcessDebugRelocations::Ignore, nullptr,
                                       "", note, note);
  }
  using Specifier = llvm::DILineInfoSpecifier;
  const llvm::DIInliningInfo chain = dwarf->getInliningInfoForAddress(
      {address}, {Specifier::FileLineInfoKind::AbsoluteFilePath, llvm::DINameKind::LinkageName});
  for (unsigned i = 0; i < chain.getNumberOfFrames(); ++i)
    place.inlined.push_back(lineOf(chain.getFrame(i)));
  if (place.inlined.empty())
    return;
  place.source.file = place.inlined.back().file;
  place.source.line = place.inlined.back().line;
  place.inlined.pop_back();
}

CodePlace ModuleTables::placeOf(Address address) {
  CodePlace place;
  const auto name = [&](const std::string &function, Address start) {
    place.source.function = llvm::demangle(function);
    place.functionStart = start;
  };
  const auto nameByStart = [&](Address start) {
    const Symbol *unsized = symbolAt(start);
    name(unsized ? unsized->name : "sub_" + llvm::utohexstr(start, true), start);
  };
  if (const Symbol *symbol = symbolAt(address)) {
    name(symbol->name, symbol->start.address);
  } else if (const FunctionTable::Entry *listed = pdataAt(address)) {
    nameByStart(listed->range.start);
  } else if (const FdeIndex::Entry *entry = fdeAt(address); entry && !isProgram) {
    // Only in a program can the analysis find a better name, which is `main`.
    nameByStart(entry->range.start);
  } else if (const Function *function =
                 entry ? plans().compilerFunctionAt(address) : plans().functionAt(address)) {
    name(function->name, function->range.start);
  }
  addSourceLines(address, place);
  return place;
}

} // namespace clew
