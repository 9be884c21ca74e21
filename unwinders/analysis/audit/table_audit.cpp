#include "unwinders/analysis/audit/table_audit.h"

#include "disasm/support/text.h"
#include "unwinders/analysis/audit/refutation.h"
#include "unwinders/analysis/functions/workers.h"
#include "unwinders/analysis/machine/rule_reader.h"
#include "unwinders/analysis/memory/forward_reader.h"
#include "unwinders/analysis/solver/helpers.h"
#include "unwinders/analysis/solver/revision.h"
#include "unwinders/tables/compiler_tables.h"

#include <map>

namespace clew {
namespace {

/// After this many starts that nothing confirms, the rest of an FDE is taken for data.
constexpr unsigned maxFailedStarts = 64;

class FdeAudit final : Surroundings {
public:
  FdeAudit(const PlanTable &given, const Image &image, Summaries &summaries, Workspace &workspace)
      : given(given), range(given.functions.front().range), image(image), abi(image.architecture),
        summaries(summaries), workspace(workspace) {}

  PlanTable run() {
    for (const Rule &rule : given.rules)
      for (const SavedRegister &saved : rule.saved)
        listed.insert(saved.reg);
    readStart();
    readRest();
    return corrected();
  }

private:
  /// What it takes for a reading to count.
  enum class Need : std::uint8_t { NoContradiction, WayOut, Return };
  struct Proof {
    Span span;
    const Rule *rule;
  };

  void readStart();
  void readRest();
  bool readDoubtful(CodeAddress at);
  bool read(CodeAddress at, std::optional<State> state, Need need);
  bool skipPadding(CodeAddress &at);
  bool losesUnlisted(const State &state, Address address, const Rule &proved) const;
  PlanTable corrected() const;
  const Rule &givenAt(Address address) const { return given.rules[given.rowAt(address)->rule]; }
  const Proof *proofAt(Address address) const {
    const auto next = proofs.upper_bound(address);
    return next != proofs.end() && next->second.span.range.contains(address) ? &next->second
                                                                             : nullptr;
  }

  Summary summaryOf(CodeAddress callee) override { return summaries.of(callee, workspace); }
  RegisterSet sparedBy(CodeAddress callee) override {
    return summaries.sparedBy(callee, workspace);
  }
  // A jump to any other start is followed, since it may lead to a cold or outlined part.
  bool isFunctionStart(Address address) const override {
    return address == range.end && isBoundary(address);
  }
  bool isBoundary(Address address) const override {
    return address == range.end || summaries.neighbourhoodOf(address).start == address;
  }
  bool keepsRegisters(Address address) const override {
    return !abi.calleeSaved.any(
        [&](Register reg) { return givenAt(address).locationOf(reg) == Location{}; });
  }
  bool isData(Address address) const override { return holds(data, address); }
  AddressRange neighbourhoodOf(Address address) const override {
    return range.contains(address) ? range : summaries.neighbourhoodOf(address);
  }
  bool tablePartsWith(Address from, Address to) const override {
    return range.contains(from) && range.contains(to) && givenAt(from) != givenAt(to);
  }
  const Rule *settledRule(Address address) const override {
    const Proof *proof = proofAt(address);
    return proof ? proof->rule : nullptr;
  }

  const PlanTable &given;
  const AddressRange range;
  const Image &image;
  const Architecture &abi;
  Summaries &summaries;
  Workspace &workspace;
  Mode mode = Mode::Standard;
  /// The registers that some row of the table has a rule for.
  RegisterSet listed;
  RegisterSet spares;
  /// By where each ends. A span's note says whether the table is refuted there.
  std::map<Address, Proof> proofs;
  std::vector<AddressRange> data;
  /// How far the latest reading ran straight on from its start.
  Address triedUpTo = 0;
};

/// A register that the analysis loses may have been put somewhere that it does not follow. But if
/// no row mentions it, the table has overlooked that it changes at all.
bool FdeAudit::losesUnlisted(const State &state, Address address, const Rule &proved) const {
  return givenAt(address).isPlain() && proves(state, givenAt(address).cfa, abi) &&
         llvm::any_of(proved.saved, [&](const SavedRegister &saved) {
           // __x86.get_pc_thunk.bx: mov (%esp), %ebx; ret
           const bool isResult =
               !abi.hasLinkRegister() && state[saved.reg] == Value::entry(abi.returnAddress);
           return saved.location == Location{} && !listed.contains(saved.reg) && !isResult;
         });
}

bool FdeAudit::read(CodeAddress at, std::optional<State> state, Need need) {
  if (!state)
    return false;
  const Origin origin{at, std::move(*state)};
  // Under a frame pointer, a table does not say where the stack pointer is.
  const bool knowsTop = origin.state[abi.stackPointer].isEntryOf(abi.stackPointer);
  const auto inspect = [&](Address address, const State &now, const Rule &proved) {
    if (range.contains(address) && origin.state.link != noRegister)
      return proved.isPlain() && proved.cfa.base == givenAt(address).cfa.base &&
             proved.cfa != givenAt(address).cfa;
    return range.contains(address) && (knowsTop || givenAt(address).cfa.base != abi.stackPointer) &&
           (refutes(now, givenAt(address), proved, abi) || losesUnlisted(now, address, proved));
  };
  Problem problem{image, workspace, *this, origin, /*isGuess=*/need != Need::NoContradiction};
  Assumptions assumptions;
  // A frame that is not the table's must hold with no excuses, and within the FDE.
  problem.mayBlame = need != Need::Return;
  Solution solution = problem.mayBlame ? settle(problem, assumptions) : solve(problem, assumptions);
  const Body body = record(problem, assumptions, std::move(solution), inspect);

  for (const Span &span : body.spans)
    if (span.range.contains(std::max(triedUpTo, at.address)))
      triedUpTo = span.range.end;
  const Evidence &evidence = body.evidence;
  if (evidence.endsTrap && !evidence.returns && at.address == range.start &&
      origin.state.link == noRegister)
    return read(at, State::linkedThrough(abi.trapLink, abi, at), Need::WayOut);
  if (body.spans.empty() || evidence.contradictions != 0 || evidence.popsTooMuch ||
      (need != Need::NoContradiction &&
       (!evidence.isConsistent() || evidence.confirmations == 0)) ||
      (need == Need::Return &&
       (!evidence.returns || evidence.oddities != 0 ||
        body.spans.front().range.start < range.start || body.spans.back().range.end > range.end)))
    return false;
  // One FDE covers all of libgcc's `__riscv_save_N`, each of which jumps into the next.
  const AddressRange own = origin.state.link != noRegister && origin.state.link == abi.secondLink
                               ? summaries.neighbourhoodOf(at.address)
                               : range;
  for (Span span : body.spans) {
    span.range = {std::max({span.range.start, range.start, own.start}),
                  std::min({span.range.end, range.end, own.end})};
    span.note |= (evidence.isHandler && givenAt(range.start).givesCaller()) ||
                 (origin.state.link != noRegister && body.rules[span.rule]->givesCaller() &&
                  (origin.state.link == abi.trapLink ||
                   givenAt(range.start).returnAddress.base != origin.state.link));
    const auto next = proofs.upper_bound(span.range.start);
    if (span.range.start < span.range.end &&
        (next == proofs.end() || !next->second.span.range.overlaps(span.range)))
      proofs.emplace(span.range.end, Proof{span, body.rules[span.rule]});
  }
  if (at.address == range.start)
    spares = body.spares;
  llvm::append_range(data, body.data);
  data = merged(std::move(data));
  return true;
}

bool FdeAudit::readDoubtful(CodeAddress at) {
  if (const Register link = unusualLinkOf(at, image, workspace.decoder);
      link != noRegister && unusualLinkOf({range.start}, image, workspace.decoder) == link)
    return read(at, State::linkedThrough(link, abi, at), Need::NoContradiction);
  if (read(at, stateUnder(givenAt(at.address), at, abi), Need::WayOut) ||
      read(at, State::atEntry(abi, at), Need::Return))
    return true;
  const auto needed = at.address == range.start
                          ? ForwardReader(image, workspace.decoder).read(at, /*isAfterCall=*/false)
                          : std::nullopt;
  return needed && read(at, stateUnder(needed->rule, at, abi), Need::Return);
}

void FdeAudit::readStart() {
  const Symbol *symbol = image.symbolAt(range.start);
  if (symbol)
    mode = symbol->start.mode;
  else if (abi.microcontroller)
    mode = Mode::Compressed;
  const Rule &first = givenAt(range.start);
  const Rule entry = Rule::atEntry(abi);
  const bool isCalled = first.cfa == entry.cfa && first.returnAddress == entry.returnAddress &&
                        llvm::all_of(first.saved, [](const SavedRegister &saved) {
                          return saved.location == Location{};
                        });
  // A compiler describes a handler, and a helper with a link of its own, as if it were called.
  if (const Register link = unusualLinkOf({range.start}, image, workspace.decoder);
      link != noRegister) {
    read({range.start}, State::linkedThrough(link, abi, {range.start}), Need::NoContradiction);
    return;
  }
  const bool knowsMode = symbol || abi.microcontroller || !abi.hasModeBit;
  if (const CodeAddress start{range.start, mode};
      (isCalled && knowsMode && read(start, State::atEntry(abi, start), Need::NoContradiction)) ||
      (isCalled && !knowsMode && read(start, State::atEntry(abi, start), Need::WayOut)) ||
      readDoubtful(start))
    return;
  if (!knowsMode && readDoubtful({range.start, Mode::Compressed}))
    mode = Mode::Compressed;
}

bool FdeAudit::skipPadding(CodeAddress &at) {
  while (at.address < range.end) {
    at.address = llvm::alignTo(at.address, abi.alignmentOf(at.mode));
    if (const Proof *proof = proofAt(at.address)) {
      at.address = proof->span.range.end;
    } else if (isData(at.address)) {
      ++at.address;
    } else if (const Instruction *next = workspace.decoder.decode(at); next && next->isPadding) {
      at.address += next->size;
    } else {
      return at.address < range.end;
    }
  }
  return false;
}

void FdeAudit::readRest() {
  // Without a reading of the start, nothing tells code from data, or one mode from the other.
  if (proofs.empty())
    return;
  CodeAddress at{range.start, mode};
  for (unsigned failures = 0; failures < maxFailedStarts && skipPadding(at);) {
    triedUpTo = at.address;
    if (readDoubtful(at) && proofAt(at.address))
      continue;
    ++failures;
    // A misreading may have run over the start of a function.
    at.address = std::clamp(triedUpTo, at.address + 1, summaries.neighbourhoodOf(at.address).end);
  }
}

PlanTable FdeAudit::corrected() const {
  PlanTable table{.functions = {{.range = range, .mode = mode, .spares = spares}},
                  .rules = given.rules};
  const std::vector<Row> &givenRows = given.functions.front().rows;
  for (Address at = range.start; at < range.end;) {
    const auto nextRow = std::ranges::upper_bound(givenRows, at, {}, &Row::start);
    Row row = *std::prev(nextRow);
    row.start = at;
    Address end = nextRow == givenRows.end() ? range.end : nextRow->start;
    if (const Proof *proof = proofAt(at)) {
      end = std::min(end, proof->span.range.end);
      row.cause = proof->span.cause;
      if (proof->span.note != 0 && proof->span.basis == Basis::Proved) {
        table.corrections.push_back({{at, end}, std::exchange(row.rule, table.rules.size())});
        table.rules.push_back(*proof->rule);
        row.basis = Basis::Proved;
      }
    } else if (const auto next = proofs.upper_bound(at); next != proofs.end()) {
      end = std::min(end, next->second.span.range.start);
    }
    table.functions.front().rows.push_back(row);
    at = end;
  }
  return table;
}

} // namespace

PlanTable auditFde(const FdeIndex::Entry &entry, const Image &image, Summaries &summaries,
                   Workspace &workspace) {
  const PlanTable given = readFde(entry, image.architecture);
  const auto isBeyondUs = [](const Rule &rule) {
    return rule.unknown == Reason::Inexpressible || rule.isSignalFrame;
  };
  if (llvm::any_of(given.rules, isBeyondUs) || !image.isCode(entry.range.start))
    return {};
  return FdeAudit(given, image, summaries, workspace).run();
}

llvm::Expected<PlanTable> auditAllFdes(const FdeIndex &fdes, const Image &image,
                                       Summaries &summaries) {
  std::vector<const FdeIndex::Entry *> entries;
  for (const FdeIndex::Entry &entry : fdes.entries)
    if (entries.empty() || entries.back()->range.end <= entry.range.start)
      entries.push_back(&entry);
  Progress progress(entries.size());
  Workers workers(image, /*threads=*/0, progress);
  std::vector<std::unique_ptr<PlanTable>> found(entries.size());
  constexpr std::size_t fdesPerThread = 64;
  workers.forEach(entries.size(), fdesPerThread, [&](std::size_t worker, std::size_t i) {
    PlanTable one = auditFde(*entries[i], image, summaries, workers.workspaceOf(worker));
    if (!one.corrections.empty())
      found[i] = std::make_unique<PlanTable>(std::move(one));
    progress.add(1);
  });
  if (progress.isInterrupted())
    return makeError(interruption);
  PlanTable all;
  for (const std::unique_ptr<PlanTable> &one : found)
    if (one)
      all.append(*one, one->functions.front());
  return all;
}

} // namespace clew
