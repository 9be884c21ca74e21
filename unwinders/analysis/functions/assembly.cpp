#include "unwinders/analysis/functions/assembly.h"

#include <llvm/ADT/SmallVectorExtras.h>

#include <unordered_map>

namespace clew {
namespace {

/// The part of a span that its body won.
struct Piece {
  Span span;
  BodyId function;
  /// Whether it follows a piece of the same body, and nothing starts between them.
  bool goesOn = false;
};

/// A table in the making, which has each rule once.
struct Draft {
  std::uint32_t intern(const Rule &rule);
  void append(PlanTable part);

  PlanTable table;
  std::unordered_map<Rule, std::uint32_t, RuleHash> ruleIds;
};

/// Puts together the plans of one slice of the code.
class Assembly : Draft {
public:
  Assembly(const Image &image, const CodeMap &map, Decoder &decoder)
      : image(image), map(map), decoder(decoder) {}

  PlanTable run(AddressRange slice);

private:
  std::uint32_t placeOf(const Rule *rule);
  void appendRun(AddressRange run, BodyId owner);
  bool startsFunction(const Piece &piece) const;
  void append(const Piece &piece);
  std::uint64_t bytesOfCodeIn(AddressRange gap);
  const Image &image;
  const CodeMap &map;
  Decoder &decoder;
  /// Where the bodies' rules are in the table.
  llvm::DenseMap<const Rule *, std::uint32_t> placesOfRules;
  BodyId previous = CodeMap::unclaimed;
};

std::uint32_t Draft::intern(const Rule &rule) {
  const auto [entry, isNew] = ruleIds.try_emplace(rule, table.rules.size());
  if (isNew)
    table.rules.push_back(rule);
  return entry->second;
}

void Draft::append(PlanTable part) {
  const auto ids = llvm::map_to_vector(part.rules, [&](const Rule &rule) { return intern(rule); });
  for (Function &function : part.functions) {
    for (Row &row : function.rows)
      row.rule = ids[row.rule];
    table.functions.push_back(std::move(function));
  }
  table.coverage.recovered += part.coverage.recovered;
  table.coverage.inferred += part.coverage.inferred;
  table.coverage.unknown += part.coverage.unknown;
}

std::uint32_t Assembly::placeOf(const Rule *rule) {
  const auto [entry, isNew] = placesOfRules.try_emplace(rule);
  if (isNew)
    entry->second = intern(*rule);
  return entry->second;
}

/// Adds a stretch of code that one body won.
void Assembly::appendRun(AddressRange run, BodyId owner) {
  const Claim &claim = map.claim(owner);
  Address nextStart = 0;
  for (const Span *span = claim.body.spanAt(run.start); run.start < run.end;) {
    Piece piece{*span, claim.function, /*goesOn=*/run.start < nextStart};
    piece.span.rule = placeOf(claim.body.rules[span->rule]);
    // A function that was found later may start in the middle of a span.
    if (!piece.goesOn)
      nextStart = map.findMark({run.start + 1, run.end}, CodeMap::Start | CodeMap::Boundary);
    const Address end = std::min(span->range.end, nextStart);
    piece.span.range = {std::exchange(run.start, end), end};
    append(piece);
    span += end == span->range.end;
  }
}

bool Assembly::startsFunction(const Piece &piece) const {
  if (table.functions.empty() || piece.function != previous)
    return true;
  const Function &last = table.functions.back();
  const Address start = piece.span.range.start;
  if (piece.span.mode != last.mode ||
      (!piece.goesOn && map.has(start, CodeMap::Start | CodeMap::Boundary)))
    return true;
  if (start == last.range.end)
    return false;
  const Owners::Run between = map.firstRunOf({last.range.end, start});
  return map.has(start, CodeMap::TailCalled) || between.range.end != start ||
         between.owner == CodeMap::compiler ||
         image.regionAt(start) != image.regionAt(last.range.start);
}

void Assembly::append(const Piece &piece) {
  const Span &span = piece.span;
  if (startsFunction(piece)) {
    table.functions.push_back({.range = {span.range.start, span.range.start}, .mode = span.mode});
    const Claim &claim = map.claim(piece.function);
    if (claim.body.start.address == span.range.start)
      table.functions.back().rows.reserve(claim.body.spans.size());
    if (claim.parts.empty())
      table.functions.back().spares = claim.body.spares;
  }
  previous = piece.function;
  Function &function = table.functions.back();
  static const Rule unreached = Rule::unknownBecause(Reason::Unreached);
  if (function.range.end != span.range.start)
    function.rows.push_back({function.range.end, 0, placeOf(&unreached)});
  function.rows.push_back({span.range.start, span.cause, span.rule, span.note, span.basis});
  function.range.end = span.range.end;
  const Rule &rule = table.rules[span.rule];
  const bool isSettled = rule.givesCaller() || rule.unknown == Reason::Outermost;
  (isSettled ? table.coverage.recovered : table.coverage.unknown) += span.range.size();
  table.coverage.inferred += isSettled && isInferred(span.basis) ? span.range.size() : 0;
}

/// What is left of a gap without the padding, in whichever mode that is least.
std::uint64_t Assembly::bytesOfCodeIn(AddressRange gap) {
  std::uint64_t least = gap.size();
  for (const Mode mode : {Mode::Standard, Mode::Compressed}) {
    if (mode == Mode::Compressed && !image.architecture.hasModeBit)
      break;
    CodeAddress at{gap.start, mode};
    while (at.address < gap.end) {
      const Instruction *instruction = decoder.decode(at);
      const bool isPadding = instruction && instruction->isPadding;
      if (!isPadding && image.readInteger(at.address, 1) != 0)
        break;
      at.address += isPadding ? instruction->size : 1;
    }
    least = std::min(least, gap.end - std::min(at.address, gap.end));
  }
  return least;
}

std::vector<AddressRange> collectData(const CodeMap &map) {
  std::vector<AddressRange> ranges;
  for (BodyId id = CodeMap::compiler + 1; id < map.endOfIds(); ++id)
    if (!map.claim(id).body.spans.empty())
      llvm::copy_if(map.claim(id).body.data, std::back_inserter(ranges),
                    [&](AddressRange range) { return !map.isClaimed(range.start); });
  return merged(std::move(ranges));
}

/// Few scratch registers are worth a debugger's knowing that they are spared.
void keepSparedLinks(const CodeMap &map, PlanTable &table) {
  RegisterSet holders;
  for (BodyId id = CodeMap::compiler + 1; id < map.endOfIds(); ++id)
    holders = holders | map.claim(id).body.linkHolders;
  for (Function &function : table.functions)
    function.spares = function.spares & holders;
}

PlanTable Assembly::run(AddressRange slice) {
  while (slice.start < slice.end) {
    const auto [run, owner] = map.firstRunOf(slice);
    slice.start = run.end;
    if (owner > CodeMap::compiler)
      appendRun(run, owner);
    else if (owner == CodeMap::unclaimed)
      for (const AddressRange &gap : map.gapsIn(run))
        table.coverage.unknown += bytesOfCodeIn(gap);
  }
  return std::move(table);
}

} // namespace

PlanTable assemble(const Image &image, const CodeMap &map, const RecoveryOptions &options,
                   Workers &workers) {
  const std::vector<AddressRange> slices =
      options.only ? std::vector{*options.only} : map.sliceAtStarts();
  std::vector<PlanTable> parts(slices.size());
  Draft whole;
  PlanTable &table = whole.table;
  // A small image has a few slices too, one for each section.
  constexpr std::size_t slicesPerThread = 8;
  workers.forEach(slices.size(), slicesPerThread, [&](std::size_t worker, std::size_t i) {
    parts[i] = Assembly(image, map, workers.workspaceOf(worker).decoder).run(slices[i]);
  });
  table.data = collectData(map);
  std::size_t functions = 0;
  for (const PlanTable &part : parts)
    functions += part.functions.size();
  table.functions.reserve(functions);
  for (PlanTable &part : parts)
    whole.append(std::move(part));
  keepSparedLinks(map, table);
  for (const AddressRange &range : options.compilerCovered)
    table.compilerCovered.push_back({.range = range});
  for (const AddressRange &range : merged(options.compilerCovered))
    table.coverage.compiler += range.size();
  return std::move(table);
}

} // namespace clew
