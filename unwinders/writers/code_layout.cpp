#include "unwinders/writers/code_layout.h"

#include "disasm/image/decoder.h"

#include <functional>

namespace clew {
namespace {

/// Those of the code symbols, sorted.
using Extents = std::vector<AddressRange>;

void sortPieces(std::vector<CodePiece> &pieces) {
  if (!std::ranges::is_sorted(pieces, {}, &CodePiece::range))
    std::ranges::sort(pieces, {}, &CodePiece::range);
}

std::vector<CodePiece> functionPieces(const PlanTable &plans, const Rule &entry) {
  std::vector<CodePiece> pieces;
  pieces.reserve(plans.functions.size() + plans.compilerCovered.size());
  for (const Function &function : plans.functions) {
    // Only PlanTable::setRule makes a row of one byte where the first instruction is longer.
    const Rule &first = plans.rules[function.rows.front().rule];
    pieces.push_back({.range = function.range,
                      .mode = function.mode,
                      .function = &function,
                      .isStoppedAtStart = first.isPlain() && first != entry &&
                                          function.rows.size() > 1 &&
                                          function.rows[1].start == function.range.start + 1,
                      .isSignalFrame = first.isSignalFrame});
  }
  for (const Function &function : plans.compilerCovered)
    pieces.push_back({function.range, function.mode, &function, /*hasCompilerCfi=*/true});
  sortPieces(pieces);
  return pieces;
}

bool isData(const PlanTable &plans, AddressRange range) {
  const auto after = std::ranges::upper_bound(plans.data, range.start, {}, &AddressRange::start);
  return after != plans.data.begin() && std::prev(after)->end >= range.end;
}

/// Adds the functions that start in a section, and the gaps between them.
void layOutSection(AddressRange range, std::uint16_t section, llvm::ArrayRef<CodePiece> functions,
                   const PlanTable &plans, const Extents &extents, std::vector<CodePiece> &pieces) {
  Address done = range.start;
  Mode mode = Mode::Standard;
  const auto fillTo = [&](Address end) {
    while (done < end) {
      // A gap must not hide a symbol.
      const auto symbol = std::ranges::upper_bound(extents, done, {}, &AddressRange::start);
      const AddressRange gap{done, symbol == extents.end() ? end : std::min(end, symbol->start)};
      if (!isData(plans, gap))
        pieces.push_back({.range = gap, .mode = mode, .section = section});
      done = gap.end;
    }
  };
  const auto *next = std::ranges::lower_bound(
      functions, range.start, {}, [](const CodePiece &piece) { return piece.range.start; });
  for (; next != functions.end() && next->range.start < range.end; ++next) {
    fillTo(next->range.start);
    pieces.emplace_back(*next).section = section;
    done = std::max(done, next->range.end);
    mode = next->mode;
  }
  fillTo(range.end);
}

Extents symbolExtents(const Module &files) {
  Extents extents;
  const auto add = [&](Address start, std::uint64_t size) {
    extents.push_back({start, start + size});
  };
  for (const ElfSymbol &symbol : files.symbols())
    if (symbol.isFunction())
      add(files.image().architecture.codeAddress(symbol.value).address, symbol.size);
  for (const Symbol &symbol : files.image().symbols)
    add(symbol.start.address, symbol.size);
  std::ranges::sort(extents);
  return extents;
}

void markSymbols(const Module &files, const Extents &extents, std::vector<CodePiece> &pieces) {
  auto next = extents.begin();
  Address reach = 0;
  for (CodePiece &piece : pieces) {
    for (; next != extents.end() && next->start < piece.range.start; ++next)
      reach = std::max(reach, next->end);
    if (piece.isSignalFrame)
      reach = 0;
    // Debuggers name the entries of a PLT themselves, and step through them by those symbols.
    const ElfSection &section = files.elf().sections[piece.section];
    const bool isPltEntry = section.name == ".plt" && piece.range.start != section.address &&
                            !files.elf().dynamicSymbols.empty();
    piece.continuesSymbol = reach > piece.range.start || isPltEntry;
    piece.hasSymbol =
        piece.continuesSymbol || (next != extents.end() && next->start == piece.range.start);
  }
}

} // namespace

std::string CodePiece::name() const {
  return function ? function->name : "gap_" + llvm::utohexstr(range.start, /*LowerCase=*/true);
}

std::vector<CodePiece> layOutCode(const Module &files, const PlanTable &plans) {
  const std::vector<CodePiece> functions =
      functionPieces(plans, Rule::atEntry(files.image().architecture));
  const Extents extents = symbolExtents(files);
  std::vector<CodePiece> pieces;
  // Most functions have a gap after them.
  pieces.reserve(2 * functions.size());
  for (const auto &[index, section] : llvm::enumerate(files.elf().sections))
    // Firmware has a plan for address zero, in its vector table.
    if (section.isCode() || (section.isLoaded() && section.address == 0 && plans.functionAt(0)))
      layOutSection(section.range(), index, functions, plans, extents, pieces);
  sortPieces(pieces);
  markSymbols(files, extents, pieces);
  return pieces;
}

void dropPadding(const Image &image, std::vector<CodePiece> &pieces) {
  Decoder decoder(image);
  std::erase_if(pieces, [&](const CodePiece &piece) {
    return !piece.function && !piece.hasSymbol && decoder.holdsOnlyPadding(piece.range, piece.mode);
  });
}

std::vector<llvm::ArrayRef<CodePiece>> groupBySymbol(llvm::ArrayRef<CodePiece> pieces) {
  std::vector<llvm::ArrayRef<CodePiece>> groups;
  for (; !pieces.empty(); pieces = pieces.drop_front(groups.back().size())) {
    const auto rest = pieces.drop_front().take_while(std::mem_fn(&CodePiece::continuesSymbol));
    groups.push_back(pieces.take_front(1 + rest.size()));
  }
  return groups;
}

std::vector<FrameDescription> describeFrames(llvm::ArrayRef<CodePiece> pieces,
                                             const PlanTable &plans) {
  static const Rule unreached = Rule::unknownBecause(Reason::Unreached);
  std::vector<FrameDescription> frames;
  frames.reserve(pieces.size());
  for (const llvm::ArrayRef<CodePiece> symbol : groupBySymbol(pieces)) {
    // An FDE of ours anywhere in the symbol would hide the compiler's.
    if (std::ranges::any_of(symbol, &CodePiece::hasCompilerCfi))
      continue;
    FrameDescription &frame = frames.emplace_back();
    frame.range = {symbol.front().range.start, symbol.back().range.end};
    if (const Function *first = symbol.front().function) {
      frame.steps.reserve(first->rows.size() + 1);
      frame.spares = first->spares;
    }
    for (const CodePiece &piece : symbol) {
      if (!piece.function) {
        frame.steps.push_back({piece.range.start, &unreached});
        continue;
      }
      frame.spares = frame.spares & piece.function->spares;
      for (const Row &row : piece.function->rows)
        frame.steps.push_back({row.start, &plans.rules[row.rule]});
    }
  }
  return frames;
}

} // namespace clew
