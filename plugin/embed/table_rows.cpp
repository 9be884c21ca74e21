#include "plugin/embed/table_rows.h"

#include "disasm/lift/decoder.h"

namespace clew {
namespace {

constexpr std::uint64_t maxPadding = 256;

const Rule *ruleAt(const PlanTable &table, Address address) {
  const Row *row = table.rowAt(address);
  // The library knows signal trampolines by their code.
  const Rule *rule = row ? &table.rules[row->rule] : nullptr;
  return rule && !rule->isSignalFrame && rule->unknown != Reason::Unreached ? rule : nullptr;
}

bool isSettled(const Rule *rule) {
  return rule && (rule->isKnown() || rule->unknown == Reason::Outermost);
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

class RowChooser {
public:
  RowChooser(const Image &image, const PlanTable &recovered, const PlanTable &compiler)
      : image(image), recovered(recovered), compiler(compiler), decoder(image) {}

  std::vector<TableRow> run() {
    std::vector<Address> changes;
    addChanges(recovered, changes);
    addChanges(compiler, changes);
    for (const AddressRange &data : recovered.data)
      changes.insert(changes.end(), {data.start, data.end});
    std::ranges::sort(changes);
    changes.erase(std::ranges::unique(changes).begin(), changes.end());

    std::vector<TableRow> rows;
    for (const auto [start, end] : llvm::zip(changes, llvm::drop_begin(changes)))
      if (!neverRuns({start, end}))
        rows.push_back({start, choose({start, end})});
    if (!rows.empty())
      rows.push_back({changes.back(), nullptr});
    return rows;
  }

private:
  const Rule *choose(AddressRange range) {
    const Rule *ours = ruleAt(recovered, range.start);
    const Rule *theirs = ruleAt(compiler, range.start);
    if (!isSettled(theirs))
      return isSettled(ours) ? ours : nullptr;
    // No one rule is right there, whatever the compiler says.
    if (ours && ours->unknown == Reason::DependsOnFlags)
      return nullptr;
    if (!isSettled(ours) || !theirs->isKnown())
      return theirs;
    return ours->isKnown() && conflict(*ours, *theirs) && hasCall(range) ? theirs : ours;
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
  Decoder decoder;
};

} // namespace

std::vector<TableRow> chooseRows(const Image &image, const PlanTable &recovered,
                                 const PlanTable &compiler) {
  return RowChooser(image, recovered, compiler).run();
}

} // namespace clew
