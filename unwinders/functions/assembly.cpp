#include "unwinders/functions/assembly.h"

#include "disasm/lift/decoder.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/ThreadPool.h>

#include <unordered_map>

namespace clew {
namespace {

struct RuleHash {
  std::size_t operator()(const Rule &rule) const {
    std::size_t hash = (std::size_t(rule.cfa.offset) << 8 | rule.cfa.base) * 31 +
                       std::size_t(rule.returnAddress.offset);
    for (const SavedRegister &saved : rule.saved)
      hash = hash * 31 + (std::size_t(saved.location.offset) << 8 | saved.reg);
    return hash;
  }
};

/// The part of a span that its body won.
struct Piece {
  Span span;
  BodyId function;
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
  Assembly(const Image &image, const CodeMap &map) : image(image), map(map), decoder(image) {}

  PlanTable run(AddressRange slice);

private:
  void appendRun(AddressRange run, BodyId owner);
  bool startsFunction(const Piece &piece) const;
  void append(const Piece &piece);
  std::uint64_t bytesOfCodeIn(AddressRange gap);
  const Image &image;
  const CodeMap &map;
  Decoder decoder;
  /// For each body, where its rules are in the table.
  llvm::DenseMap<BodyId, llvm::SmallVector<std::uint32_t>> rulesOf;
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
  table.coverage.unknown += part.coverage.unknown;
}

/// Adds a stretch of code that one body won.
void Assembly::appendRun(AddressRange run, BodyId owner) {
  constexpr std::uint32_t notInterned = UINT32_MAX;
  const Claim &claim = map.claim(owner);
  llvm::SmallVector<std::uint32_t> &rules = rulesOf[owner];
  rules.resize(claim.body.rules.size(), notInterned);
  for (const Span *span = claim.body.spanAt(run.start); run.start < run.end;) {
    if (rules[span->rule] == notInterned)
      rules[span->rule] = intern(claim.body.rules[span->rule]);
    Piece piece{*span, claim.function};
    piece.span.rule = rules[span->rule];
    // A function that was found later may start in the middle of a span.
    const Address end = map.findMark({run.start + 1, std::min(span->range.end, run.end)},
                                     CodeMap::Start | CodeMap::Boundary);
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
  if (piece.span.mode != last.mode || map.has(start, CodeMap::Start | CodeMap::Boundary))
    return true;
  return start != last.range.end &&
         (map.has(start, CodeMap::TailCalled) || map.endOfRun(last.range.end, start) != start ||
          map.ownerOf(last.range.end) == CodeMap::compiler ||
          image.regionAt(start) != image.regionAt(last.range.start));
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
  if (function.range.end != span.range.start)
    function.rows.push_back(
        {function.range.end, 0, intern(Rule::unknownBecause(Reason::Unreached))});
  function.rows.push_back({span.range.start, span.cause, span.rule, span.note});
  function.range.end = span.range.end;
  const Rule &rule = table.rules[span.rule];
  const bool isSettled = rule.givesCaller() || rule.unknown == Reason::Outermost;
  (isSettled ? table.coverage.recovered : table.coverage.unknown) += span.range.size();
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
      llvm::copy_if(map.claim(id).body.data, std::back_inserter(ranges), [&](AddressRange range) {
        return map.ownerOf(range.start) == CodeMap::unclaimed;
      });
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
  for (AddressRange run{slice.start, slice.start}; run.end < slice.end;) {
    run = {run.end, map.endOfRun(run.end, slice.end)};
    if (const BodyId owner = map.ownerOf(run.start); owner > CodeMap::compiler)
      appendRun(run, owner);
    else if (owner == CodeMap::unclaimed)
      for (const AddressRange &gap : map.gapsIn(run))
        table.coverage.unknown += bytesOfCodeIn(gap);
  }
  return std::move(table);
}

} // namespace

PlanTable assemble(const Image &image, const CodeMap &map, const RecoveryOptions &options) {
  const std::vector<AddressRange> slices = map.sliceAtStarts();
  std::vector<PlanTable> parts(slices.size());
  Draft whole;
  PlanTable &table = whole.table;
  llvm::DefaultThreadPool pool(llvm::hardware_concurrency(options.threads));
  for (std::size_t i = 0; i < slices.size(); ++i) {
    const auto work = [&, i] { parts[i] = Assembly(image, map).run(slices[i]); };
    if (options.threads == 1 || slices[i].size() < CodeMap::sliceSize)
      work();
    else
      pool.async(work);
  }
  table.data = collectData(map);
  pool.wait();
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
