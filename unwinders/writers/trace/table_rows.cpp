#include "unwinders/writers/trace/table_rows.h"

#include "disasm/image/decoder.h"
#include "unwinders/analysis/machine/state.h"
#include "unwinders/analysis/recover.h"

namespace clew {
namespace {

constexpr std::uint64_t maxPadding = 256;

bool isSettled(const Rule *rule) {
  return rule && (rule->isPlain() || rule->unknown == Reason::Outermost);
}

void addChanges(const PlanTable &table, std::vector<Address> &changes) {
  for (const Function &function : table.functions) {
    const Rule *before = nullptr;
    for (const Row &row : function.rows)
      if (const Rule *rule = &table.rules[row.rule]; std::exchange(before, rule) != rule)
        changes.push_back(row.start);
    changes.push_back(function.range.end);
  }
}

/// Whether both cannot be true. Rules from different registers may be.
bool conflict(const Rule &ours, const Rule &theirs) {
  if (ours.cfa.base != theirs.cfa.base || ours.cfa.isIndirect || theirs.cfa.isIndirect)
    return false;
  const auto isLost = [](const SavedRegister &saved) { return saved.location == Location{}; };
  return ours.cfa != theirs.cfa || llvm::any_of(ours.saved, isLost) ||
         (theirs.returnAddress.kind == Location::Kind::AtCfa &&
          ours.returnAddress != theirs.returnAddress);
}

/// Whether they differ only in registers that `after` has taken back from other registers.
bool onlyMovesBack(const Rule &before, const Rule &after) {
  Rule moved = before;
  llvm::erase_if(moved.saved, [&](const SavedRegister &saved) {
    return saved.location.kind == Location::Kind::InRegister &&
           after.locationOf(saved.reg) == Location{Location::Kind::InRegister, saved.reg};
  });
  return moved == after && before != after;
}

class RowChooser {
public:
  RowChooser(const Image &image, const PlanTable &recovered, const PlanTable &compiler,
             bool keepsSignalFrames)
      : image(image), recovered(recovered), compiler(compiler),
        keepsSignalFrames(keepsSignalFrames), decoder(image) {}

  std::vector<TableRow> run() {
    std::vector<Address> changes;
    addChanges(recovered, changes);
    addChanges(compiler, changes);
    for (const AddressRange &data : recovered.data)
      changes.insert(changes.end(), {data.start, data.end});
    if (changes.empty())
      return {};
    std::ranges::sort(changes);
    changes.erase(std::ranges::unique(changes).begin(), changes.end());

    std::vector<TableRow> rows;
    for (const auto [start, end] : llvm::zip(changes, llvm::drop_begin(changes))) {
      if (neverRuns({start, end}))
        continue;
      const Rule *rule = choose({start, end});
      if (rows.empty() || !stillHolds(rows.back(), rule, {start, end}))
        rows.push_back({start, rule});
    }
    if (!rows.empty())
      rows.push_back({changes.back(), nullptr});
    return rows;
  }

private:
  const Rule *ruleAt(const PlanTable &table, Address address) const {
    const Row *row = table.rowAt(address);
    // libclew-trace knows signal trampolines by their code.
    const Rule *rule = row ? &table.rules[row->rule] : nullptr;
    return rule && (keepsSignalFrames || !rule->isSignalFrame) && rule->unknown != Reason::Unreached
               ? rule
               : nullptr;
  }

  const Rule *choose(AddressRange range) {
    const Rule *ours = ruleAt(recovered, range.start);
    const Rule *theirs = ruleAt(compiler, range.start);
    if (!isSettled(theirs))
      return isSettled(ours) ? ours : nullptr;
    // No one rule is right there, whatever the compiler says.
    if (ours && ours->unknown == Reason::DependsOnFlags)
      return nullptr;
    if (!isSettled(ours) || !theirs->isPlain() || isInferred(recovered.rowAt(range.start)->basis))
      return theirs;
    return ours->isPlain() && conflict(*ours, *theirs) && hasCall(range) ? theirs : ours;
  }

  /// Thumb-1 pops its high registers into low ones, and moves them up one by one. The copies stay
  /// good meanwhile, so one row does for the whole run.
  bool stillHolds(const TableRow &earlier, const Rule *rule, AddressRange range) {
    const Row *first = recovered.rowAt(earlier.start);
    const Row *last = recovered.rowAt(range.start - 1);
    if (!first || !last || !rule || rule != ruleAt(recovered, range.start) ||
        earlier.rule != ruleAt(recovered, earlier.start) || !earlier.rule ||
        recovered.rowAt(range.start)->note != first->note || !onlyMovesBack(*earlier.rule, *rule) ||
        !onlyMovesBack(recovered.rules[last->rule], *rule))
      return false;
    const Instruction *only =
        decoder.decode({range.start, recovered.functionAt(range.start)->mode});
    return only && only->size == range.size();
  }

  bool hasCall(AddressRange range) {
    CodeAddress at{range.start, recovered.functionAt(range.start)->mode};
    while (const Instruction *instruction = at.address < range.end ? decoder.decode(at) : nullptr) {
      if (instruction->control == Control::Call)
        return true;
      at.address += instruction->size;
    }
    return false;
  }

  /// Data and padding take the rule before them, which saves two rows.
  bool neverRuns(AddressRange range) {
    if (ruleAt(recovered, range.start))
      return false;
    // A stub has a rule for each instruction that it runs.
    if (const Thunk *thunk = recovered.thunkAt(range.start);
        thunk && range.end <= thunk->range.end && ruleAt(recovered, thunk->range.start))
      return true;
    const auto data = std::ranges::upper_bound(recovered.data, range.start, {}, &AddressRange::end);
    if (data != recovered.data.end() && data->contains(range.start))
      return true;
    // It may lead into code that only the compiler knows of.
    if (range.size() > maxPadding ||
        (compiler.functionAt(range.start) && !ruleAt(recovered, range.end) &&
         compiler.functionAt(range.start)->range.contains(range.end)))
      return false;
    return isPadding(range, Mode::Standard) ||
           (image.architecture.hasModeBit && isPadding(range, Mode::Compressed));
  }

  bool isPadding(AddressRange range, Mode mode) {
    for (CodeAddress at{range.start, mode}; at.address < range.end;) {
      if (const Instruction *instruction = decoder.decode(at);
          instruction && instruction->isPadding)
        at.address += instruction->size;
      else if (!image.isCode(at.address) || image.readInteger(at.address, 1) == 0)
        ++at.address;
      else
        return false;
    }
    return true;
  }

  const Image &image;
  const PlanTable &recovered;
  const PlanTable &compiler;
  const bool keepsSignalFrames;
  Decoder decoder;
};

} // namespace

llvm::Expected<PlanTable> recoverForTable(const Image &image) {
  const auto countCopies = [](Address, const State &state, const Rule &) {
    std::uint8_t copies = 0;
    for (const auto [reg, value] : llvm::enumerate(state.registers))
      copies += value == Value::entry(value.tag()) && !value.isEntryOf(reg);
    return copies;
  };
  auto plans = recoverPlans(image, {.inspector = countCopies});
  if (plans)
    plans->dropOpenDepths();
  return plans;
}

std::vector<TableRow> chooseRows(const Image &image, const PlanTable &recovered,
                                 const PlanTable &compiler, bool keepsSignalFrames) {
  return RowChooser(image, recovered, compiler, keepsSignalFrames).run();
}

} // namespace clew
