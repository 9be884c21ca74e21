#include "unwinders/analysis/thunks/recognizer.h"

#include <llvm/Support/SaveAndRestore.h>

namespace clew {
namespace {

constexpr unsigned maxChain = 64;
/// Fewer jumps side by side may well be small functions, unless traps fence them in.
constexpr unsigned minTableEntries = 4;
constexpr unsigned maxNamedStubSize = 32;
constexpr unsigned maxAdjustorInstructions = 6;
constexpr std::int64_t maxObjectSize = 1 << 24;

/// The C++ ABI's manglings for non-virtual, virtual and covariant thunks.
bool isAdjustorName(llvm::StringRef name) {
  return name.starts_with("_ZTh") || name.starts_with("_ZTv") || name.starts_with("_ZTc");
}

/// What linkers and compilers call the code they add. All are reserved identifiers.
bool isGeneratedName(llvm::StringRef name) {
  if (name.starts_with(".pic."))
    return true;
  return name.starts_with("__") && (name.contains("Thunk_") || name.contains("_thunk") ||
                                    name.contains("retpoline") || name.ends_with("_veneer") ||
                                    name.ends_with("_from_thumb") || name.ends_with("_from_arm"));
}

std::multimap<Address, std::int64_t> readSecondaryVtables(const Image &image) {
  const unsigned word = image.architecture.pointerSize;
  const Arithmetic arithmetic(word);
  std::multimap<Address, std::int64_t> entries;
  for (const Region &region : image.regions) {
    if (!region.isData || !region.isConstant)
      continue;
    for (Address at = llvm::alignTo(region.start, word);
         at < region.range().end && region.range().end - at >= word; at += word) {
      const std::int64_t toTop = arithmetic.wrap(image.wordIn(region, at));
      if (toTop >= 0 || toTop < -maxObjectSize || toTop % word != 0)
        continue;
      // The type information comes between that offset and the functions.
      for (Address entry = at + 2 * Address{word};; entry += word) {
        const Address code =
            image.architecture.codeAddress(image.readPointer(entry).value_or(0)).address;
        if (image.isCode(code))
          entries.emplace(code, toTop);
        else if (!image.pointerSlots.contains(entry))
          break;
        at = entry;
      }
    }
  }
  return entries;
}

} // namespace

llvm::ArrayRef<Symbol> symbolsAt(const Image &image, Address address) {
  const auto found = std::ranges::equal_range(
      image.symbols, address, {}, [](const Symbol &symbol) { return symbol.start.address; });
  return {std::to_address(found.begin()), found.size()};
}

const Symbol *symbolAround(const Image &image, Address address) {
  const auto after = std::ranges::upper_bound(
      image.symbols, address, {}, [](const Symbol &symbol) { return symbol.start.address; });
  if (after == image.symbols.begin())
    return nullptr;
  const Symbol &symbol = symbolsAt(image, std::prev(after)->start.address).front();
  return address - symbol.start.address < symbol.size ? &symbol : nullptr;
}

ThunkRecognizer::ThunkRecognizer(const Image &image, std::vector<AddressRange> compilerCovered)
    : image(image), reader(image), compilerCovered(std::move(compilerCovered)) {
  for (const auto &[address, slot] : image.pointerSlots) {
    if (slot.symbol.empty())
      continue;
    const Address word = image.readInteger(address, image.architecture.pointerSize).value_or(0);
    if (word != 0 && word != slot.target && image.isCode(word))
      unboundSlots.emplace(word, address);
  }
  if (image.architecture.globalPointer != noRegister && !unboundSlots.empty())
    chooseStubBase();
}

/// Linkers differ on which table the global pointer points to. The right one leads a lazy call
/// through a slot of the loader's.
void ThunkRecognizer::chooseStubBase() {
  const auto reachesLoader = [&] {
    const auto passage =
        reader.read(image.architecture.codeAddress(unboundSlots.begin()->first), Expectation::Stub);
    const Region *table = passage && passage->slot ? image.regionAt(*passage->slot) : nullptr;
    return table && table == image.regionAt(unboundSlots.begin()->second);
  };
  const auto got = std::ranges::find(image.regions, Region::Role::OffsetTable, &Region::role);
  if (reachesLoader() || got == image.regions.end())
    return;
  reader.stubBase = got->start;
  if (!reachesLoader())
    reader.stubBase.reset();
}

std::optional<Thunk> ThunkRecognizer::at(CodeAddress start) {
  std::vector<Thunk> chain = chainFrom(start);
  return chain.empty() ? std::nullopt : std::optional(std::move(chain.front()));
}

std::vector<Thunk> ThunkRecognizer::chainFrom(CodeAddress start) {
  std::vector<Thunk> chain;
  for (std::optional<CodeAddress> next = start; next; next = chain.back().target) {
    std::optional<Thunk> thunk = recognize(*next);
    if (!thunk)
      break;
    if (chain.size() == maxChain)
      return {};
    chain.push_back(std::move(*thunk));
  }
  return chain;
}

std::optional<Thunk> ThunkRecognizer::recognize(CodeAddress start) {
  const Region *region = image.regionAt(start.address);
  if (!region || !region->isCode)
    return std::nullopt;
  if (const auto slot = unboundSlots.find(start.address);
      slot != unboundSlots.end() && !image.pointerSlots.at(slot->second).library.empty())
    return recognizeDelayLoad(start, slot->second);
  if (region->holdsStubs() || unboundSlots.contains(start.withModeBit()))
    return recognizeStub(start);

  bool isGenerated = false;
  for (const Symbol &symbol : symbolsAt(image, start.address)) {
    if (isAdjustorName(symbol.name))
      return recognizeAdjustor(start, symbol.name);
    isGenerated |= isGeneratedName(symbol.name);
  }
  // Compilers give each function a size. A label in a table of jumps has none.
  if (const Symbol *symbol = isGenerated ? nullptr : symbolAround(image, start.address))
    return symbol->start == start ? recognizeNamedStub(*symbol) : std::nullopt;
  const std::optional<Passage> passage = reader.read(start, Expectation::Nothing);
  if (!passage || !passage->keepsFrame)
    return std::nullopt;
  const std::optional<Thunk::Kind> kind = classify(start, *passage, isGenerated);
  return kind ? std::optional(describe(start, *passage, *kind)) : std::nullopt;
}

/// A generator's or an assembler's stub has a symbol with a size, as a function has:
///
///     stub: jmp callee
///
/// But it has no line where other code has lines, or no CFI where other code has CFI.
std::optional<Thunk> ThunkRecognizer::recognizeNamedStub(const Symbol &symbol) {
  const std::optional<Passage> passage = symbol.size <= maxNamedStubSize
                                             ? reader.read(symbol.start, Expectation::Nothing)
                                             : std::nullopt;
  if (!passage || !passage->keepsFrame || !passage->keepsArguments ||
      passage->destination.is(Value::Kind::Entry) || (passage->slot && !boundSlotOf(*passage)))
    return std::nullopt;
  Thunk thunk =
      describe(symbol.start, *passage, passage->slot ? Thunk::Kind::Import : Thunk::Kind::Jump);
  if (hasLine(symbol.start.address))
    return std::nullopt;
  if (describedCode->empty())
    return hasCfi(symbol.start.address) || compilerCovered.size() < image.symbols.size() / 2
               ? std::nullopt
               : std::optional(thunk);
  if (!thunk.target || hasLine(thunk.target->address))
    return thunk;
  if (nesting == maxChain)
    return std::nullopt;
  const llvm::SaveAndRestore deeper(nesting, nesting + 1);
  return recognize(*thunk.target) ? std::optional(thunk) : std::nullopt;
}

bool ThunkRecognizer::hasLine(Address address) {
  if (!describedCode)
    describedCode = image.codeWithLines();
  return holds(*describedCode, address);
}

std::optional<Thunk> ThunkRecognizer::recognizeStub(CodeAddress start) {
  const std::optional<Passage> passage = reader.read(start, Expectation::Stub);
  if (!passage || passage->destination.is(Value::Kind::Entry))
    return std::nullopt;
  const PointerSlot *slot = boundSlotOf(*passage);
  if (passage->slot && !slot) {
    Thunk thunk = describe(start, *passage, Thunk::Kind::Lazy);
    const Region &region = *image.regionAt(start.address);
    const bool isHeader = region.role == Region::Role::Plt && region.start == start.address;
    if (!isHeader && unboundSlots.count(start.withModeBit()) == 1)
      thunk.boundSlot = unboundSlots.find(start.withModeBit())->second;
    return thunk;
  }
  if (!passage->keepsFrame)
    return std::nullopt;
  return describe(start, *passage,
                  slot && slot->isIndirect ? Thunk::Kind::Ifunc : Thunk::Kind::Plt);
}

/// It tells the code that all of a DLL's stubs share which slot to bind, and jumps there.
std::optional<Thunk> ThunkRecognizer::recognizeDelayLoad(CodeAddress start, Address slot) {
  const std::optional<Passage> passage = reader.read(start, Expectation::Nothing);
  if (!passage || !passage->isDirect)
    return std::nullopt;
  Thunk thunk = describe(start, *passage, Thunk::Kind::Lazy);
  thunk.target.reset();
  thunk.slot = thunk.boundSlot = slot;
  return thunk;
}

/// A compiler may copy the method into its thunk, so the name alone proves nothing.
std::optional<Thunk> ThunkRecognizer::recognizeAdjustor(CodeAddress start, llvm::StringRef name) {
  const std::optional<Passage> passage = reader.read(start, Expectation::Wrapper);
  if (!passage || passage->destination.is(Value::Kind::Entry))
    return std::nullopt;
  const auto isMethod = [&](llvm::StringRef callee) {
    return callee.consume_front("_Z") && name.ends_with(callee) && callee.size() + 2 < name.size();
  };
  const PointerSlot *slot = boundSlotOf(*passage);
  bool reachesMethod = slot && isMethod(slot->symbol);
  if (passage->destination.is(Value::Kind::Constant)) {
    const llvm::ArrayRef<Symbol> callees = symbolsAt(image, passage->target.address);
    reachesMethod =
        callees.empty() ? passage->keepsFrame : llvm::any_of(callees, [&](auto &callee) {
          return isMethod(callee.name) || isGeneratedName(callee.name);
        });
  }
  return reachesMethod ? std::optional(describe(start, *passage, Thunk::Kind::ThisAdjusting))
                       : std::nullopt;
}

std::optional<Thunk::Kind> ThunkRecognizer::classify(CodeAddress start, const Passage &passage,
                                                     bool isGenerated) {
  if (passage.destination.is(Value::Kind::Entry))
    return passage.returnsToTarget && passage.keepsArguments ? std::optional(Thunk::Kind::Retpoline)
                                                             : std::nullopt;
  if (passage.slot) {
    const PointerSlot *slot = boundSlotOf(passage);
    if (!slot)
      return std::nullopt;
    // Only a PLT uses a slot that is bound lazily, so this is one whose section has no name.
    const auto word = image.readInteger(*passage.slot, image.architecture.pointerSize);
    const bool isLazy =
        unboundSlots.contains(word.value_or(0)) && !passage.passesAddress && slot->library.empty();
    if (!isLazy && (!passage.keepsArguments || hasCfi(start.address)))
      return std::nullopt;
    if (slot->isIndirect)
      return Thunk::Kind::Ifunc;
    return isLazy ? Thunk::Kind::Plt : Thunk::Kind::Import;
  }

  if (!passage.keepsArguments) {
    const bool isAdjustor = passage.adjustsFirstArgument &&
                            passage.instructions <= maxAdjustorInstructions &&
                            isInSecondaryVtable(start, passage.adjustment);
    return isAdjustor ? std::optional(Thunk::Kind::ThisAdjusting) : std::nullopt;
  }
  if (!isGenerated && hasCfi(start.address))
    return std::nullopt;
  if (passage.passesAddress)
    return Thunk::Kind::La25;
  if (isGenerated || !passage.isDirect || passage.switchesMode)
    return Thunk::Kind::Veneer;
  if (passage.instructions == 1 && isInJumpTable(start, passage.end - start.address))
    return Thunk::Kind::Jump;
  return std::nullopt;
}

Thunk ThunkRecognizer::describe(CodeAddress start, const Passage &passage, Thunk::Kind kind) const {
  Thunk thunk{.range = {start.address, passage.end},
              .mode = start.mode,
              .kind = kind,
              .exit = passage.exit};
  if (passage.destination.is(Value::Kind::Constant))
    thunk.target = passage.target;
  else if (passage.slot)
    thunk.slot = passage.slot;
  else
    thunk.targetRegister = passage.destination.tag();
  // A retpoline's body lies past the trap that it calls over.
  if (kind == Thunk::Kind::Retpoline && passage.exit.address >= passage.end)
    thunk.range.end = passage.exit.address + 1;
  if (const llvm::ArrayRef<Symbol> symbols = symbolsAt(image, start.address); !symbols.empty()) {
    thunk.name = symbols.front().name;
    thunk.isNamedByFile = true;
    thunk.range.end = std::max(thunk.range.end, start.address + symbols.front().size);
  }
  return thunk;
}

const PointerSlot *ThunkRecognizer::boundSlotOf(const Passage &passage) const {
  const auto found =
      passage.slot ? image.pointerSlots.find(*passage.slot) : image.pointerSlots.end();
  if (found == image.pointerSlots.end())
    return nullptr;
  return !found->second.symbol.empty() || found->second.isIndirect ? &found->second : nullptr;
}

bool ThunkRecognizer::hasCfi(Address address) const { return holds(compilerCovered, address); }

bool ThunkRecognizer::isInJumpTable(CodeAddress start, unsigned size) {
  const auto controlAt = [&](Address address, bool mustBeEntry) {
    const Instruction *found = reader.decoder.decode({address, start.mode});
    const bool isEntry = found && found->size == size && found->target.base == programCounter &&
                         found->condition == Condition::Always && !hasCfi(address) &&
                         !symbolAround(image, address);
    return found && (isEntry || !mustBeEntry) ? found->control : Control::Next;
  };
  const Address reach = Address{minTableEntries} * size;
  AddressRange table{start.address, start.address + size};
  while (table.size() < reach && controlAt(table.start - size, true) == Control::Jump)
    table.start -= size;
  while (table.size() < reach && controlAt(table.end, true) == Control::Jump)
    table.end += size;
  const bool isLabelled = !symbolsAt(image, start.address).empty();
  return table.size() >= reach ||
         (table.size() > size && (isLabelled || controlAt(table.end, false) == Control::Trap));
}

bool ThunkRecognizer::isInSecondaryVtable(CodeAddress start,
                                          std::optional<std::int64_t> adjustment) {
  if (adjustment >= 0)
    return false;
  if (!vtableEntries)
    vtableEntries = readSecondaryVtables(image);
  return llvm::any_of(llvm::make_range(vtableEntries->equal_range(start.address)),
                      [&](const auto &entry) { return entry.second <= adjustment.value_or(0); });
}

} // namespace clew
