#include "unwinders/analysis/thunks/finder.h"

#include "unwinders/analysis/thunks/recognizer.h"
#include "unwinders/analysis/thunks/stub_rules.h"

#include <llvm/ADT/StringExtras.h>

#include <set>

namespace clew {
namespace {

std::vector<AddressRange> rangesOf(llvm::ArrayRef<Function> functions) {
  std::vector<AddressRange> ranges;
  llvm::append_range(ranges, llvm::map_range(functions, std::mem_fn(&Function::range)));
  return ranges;
}

class Finder {
public:
  Finder(ThunkRecognizer &recognizer, const PlanTable &plans)
      : image(recognizer.image), plans(plans), recognizer(recognizer) {}

  std::vector<Thunk> run();

private:
  void sweep(AddressRange table);
  std::set<AddressRange> tablesWithoutSection() const;
  void addRun(CodeAddress start);
  bool isRestOf(const Thunk &entry, const Thunk &next) const;
  std::string calleeOf(const Thunk &thunk);
  std::string nameFor(const Thunk &thunk);

  const Image &image;
  const PlanTable &plans;
  ThunkRecognizer &recognizer;
  std::map<Address, Thunk> found;
};

/// An entry's lazy half is part of the entry.
bool Finder::isRestOf(const Thunk &entry, const Thunk &next) const {
  return next.kind == Thunk::Kind::Lazy && entry.kind != Thunk::Kind::Lazy &&
         (!next.boundSlot || next.boundSlot == entry.slot);
}

/// Nothing need refer to a stub, so every instruction of a linker's section is tried.
void Finder::sweep(AddressRange table) {
  const Architecture &abi = image.architecture;
  Thunk *last = nullptr;
  for (Address at = table.start; at < table.end;) {
    const Instruction *instruction = recognizer.decoder().decode({at, Mode::Standard});
    std::optional<Thunk> thunk;
    if (!instruction || !instruction->isPadding) {
      thunk = recognizer.at({at, Mode::Standard});
      if (!thunk && abi.hasModeBit)
        thunk = recognizer.at({at, Mode::Compressed});
    }
    if (!thunk) {
      at += instruction ? instruction->size : abi.instructionAlignment;
      continue;
    }
    const Address end = thunk->range.end;
    if (!last || !isRestOf(*last, *thunk)) {
      if (last)
        last->range.end = at;
      last = &(found[at] = std::move(*thunk));
    }
    at = end;
  }
  if (last)
    last->range.end = table.end;
}

/// Where no section header tells, a PLT is the FDE that unbound slots point into.
std::set<AddressRange> Finder::tablesWithoutSection() const {
  std::set<AddressRange> tables;
  for (const auto &[address, slot] : image.pointerSlots) {
    const Address word = image.readInteger(address, image.architecture.pointerSize).value_or(0);
    const Function *covered =
        slot.symbol.empty() || word == slot.target ? nullptr : plans.compilerFunctionAt(word);
    if (covered && image.isCode(word) && !image.regionAt(word)->holdsStubs())
      tables.insert(covered->range);
  }
  return tables;
}

/// Thunks come in tables, of which the analysis may have made a single function.
void Finder::addRun(CodeAddress start) {
  const Region *region = image.regionAt(start.address);
  if (!region || region->holdsStubs())
    return;
  while (region->range().contains(start.address) && !found.contains(start.address)) {
    std::optional<Thunk> thunk = recognizer.at(start);
    if (!thunk)
      return;
    const Thunk &added = found[start.address] = std::move(*thunk);
    start.address = added.range.end;
  }
}

std::string Finder::calleeOf(const Thunk &thunk) {
  const std::vector<Thunk> chain = recognizer.chainFrom(thunk.start());
  const Thunk &last = chain.empty() ? thunk : chain.back();
  if (last.target)
    return nameAt(image, plans, last.target->address);
  if (!last.slot)
    return image.architecture.registers[last.targetRegister].name;
  const auto slot = image.pointerSlots.find(last.boundSlot.value_or(*last.slot));
  if (slot == image.pointerSlots.end())
    return "loader";
  if (!slot->second.symbol.empty())
    return slot->second.symbol;
  // An IFUNC's symbol shares its address with the resolver's, which is named after it.
  const Address resolver = image.architecture.codeAddress(slot->second.target.value_or(0)).address;
  std::string name = nameAt(image, plans, resolver);
  for (const Symbol &symbol : symbolsAt(image, resolver))
    if (symbol.name.size() < name.size())
      name = symbol.name;
  return name;
}

std::string Finder::nameFor(const Thunk &thunk) {
  llvm::StringRef suffix = nameOf(thunk.kind);
  if (thunk.kind == Thunk::Kind::Ifunc)
    suffix = "plt";
  else if (thunk.kind == Thunk::Kind::Jump || thunk.kind == Thunk::Kind::ThisAdjusting)
    suffix = "thunk";
  return calleeOf(thunk) + "@" + suffix.str();
}

std::vector<Thunk> Finder::run() {
  for (const Region &region : image.regions)
    if (region.holdsStubs())
      sweep(region.range());
  for (const AddressRange &table : tablesWithoutSection())
    sweep(table);
  for (const Symbol &symbol : image.symbols)
    addRun(symbol.start);
  for (const Function &function :
       llvm::concat<const Function>(plans.functions, plans.compilerCovered))
    if (!function.isNamedByFile)
      addRun({function.range.start, function.mode});

  std::vector<Thunk> thunks;
  for (auto &[start, thunk] : found) {
    if (!thunks.empty())
      thunks.back().range.end = std::min(thunks.back().range.end, start);
    if (!thunk.isNamedByFile)
      thunk.name = nameFor(thunk);
    thunks.push_back(thunk);
  }
  return thunks;
}

/// Cuts `function` short at `address`, and returns the rest.
Function splitOff(Function &function, Address address) {
  Function rest{
      .range = {address, function.range.end}, .mode = function.mode, .spares = function.spares};
  function.range.end = address;
  if (function.rows.empty())
    return rest;
  const auto after = std::ranges::upper_bound(function.rows, address, {}, &Row::start);
  rest.rows.assign(std::prev(after), function.rows.end());
  rest.rows.front().start = address;
  std::erase_if(function.rows, [&](const Row &row) { return row.start >= address; });
  return rest;
}

void nameAfterThunks(std::vector<Function> &functions, llvm::ArrayRef<Thunk> thunks) {
  std::vector<Function> result;
  result.reserve(functions.size() + thunks.size());
  for (Function &function : functions) {
    const std::size_t first = result.size();
    const AddressRange range = function.range;
    thunks = thunks.drop_while([&](const Thunk &thunk) { return thunk.range.end <= range.start; });
    const auto inside =
        thunks.take_while([&](const Thunk &thunk) { return thunk.range.start < range.end; });
    // From the back, so that each row is copied once.
    for (const Thunk &thunk : llvm::reverse(inside)) {
      Function *part = &function;
      if (thunk.range.start > range.start)
        part = &result.emplace_back(splitOff(function, thunk.range.start));
      if (!part->isNamedByFile && part->range.start < thunk.range.end) {
        part->name = thunk.name;
        part->isNamedByFile = thunk.isNamedByFile;
      }
    }
    result.push_back(std::move(function));
    std::reverse(result.begin() + static_cast<std::ptrdiff_t>(first), result.end());
  }
  functions = std::move(result);
}

} // namespace

std::vector<Thunk> findThunks(const Image &image, const PlanTable &plans) {
  ThunkRecognizer recognizer(image, rangesOf(plans.compilerCovered));
  return Finder(recognizer, plans).run();
}

void addThunks(const Image &image, std::vector<Thunk> thunks, PlanTable &plans) {
  plans.thunks = std::move(thunks);
  ThunkRecognizer recognizer(image, rangesOf(plans.compilerCovered));
  addStubRules(recognizer, plans);
  nameAfterThunks(plans.functions, plans.thunks);
  nameAfterThunks(plans.compilerCovered, plans.thunks);
}

std::string nameAt(const Image &image, const PlanTable &plans, Address address) {
  if (const llvm::ArrayRef<Symbol> symbols = symbolsAt(image, address); !symbols.empty())
    return symbols.front().name.str();
  for (const Function *function : {plans.functionAt(address), plans.compilerFunctionAt(address)})
    if (function && function->range.start == address)
      return function->name;
  return "sub_" + llvm::utohexstr(address, /*LowerCase=*/true);
}

} // namespace clew
