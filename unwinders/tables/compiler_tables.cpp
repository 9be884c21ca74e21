#include "unwinders/tables/compiler_tables.h"

#include "unwinders/tables/fde_index.h"
#include "unwinders/tables/function_table.h"

#include <llvm/DebugInfo/DWARF/DWARFDebugFrame.h>

namespace clew {
namespace {

namespace dwarf = llvm::dwarf;
using llvm::object::ObjectFile;

class RowReader {
public:
  explicit RowReader(const Architecture &abi) : abi(abi) {}

  /// Lists those of `wanted` that the row has a rule for.
  Rule read(const dwarf::UnwindRow &row, const dwarf::CIE &cie, RegisterSet wanted) const;
  /// Only the callee-saved registers, and no expression but that of a scalable frame.
  Rule readPlain(const dwarf::UnwindRow &row, const dwarf::CIE &cie) const;

private:
  /// Reads `breg N`, then optionally `deref` and `plus_uconst`.
  std::optional<CfaRule> readExpression(const dwarf::UnwindLocation &location) const;
  std::optional<CfaRule> readCfa(const dwarf::UnwindLocation &location, Rule &rule) const;
  Location readLocation(const dwarf::UnwindLocation &location, Register reg, Rule &rule) const;

  const Architecture &abi;
};

std::optional<CfaRule> RowReader::readExpression(const dwarf::UnwindLocation &location) const {
  const std::optional<llvm::DWARFExpression> expression = location.getDWARFExpressionBytes();
  if (!expression)
    return std::nullopt;
  std::optional<CfaRule> result;
  for (const llvm::DWARFExpression::Operation &operation : *expression) {
    const unsigned code = operation.getCode();
    if (operation.isError())
      return std::nullopt;
    if (!result && code >= dwarf::DW_OP_breg0 && code <= dwarf::DW_OP_breg31 &&
        abi.fromDwarf(code - dwarf::DW_OP_breg0))
      result = {.base = *abi.fromDwarf(code - dwarf::DW_OP_breg0),
                .offset = static_cast<std::int32_t>(operation.getRawOperand(0))};
    else if (result && !result->isIndirect && code == dwarf::DW_OP_deref)
      result->isIndirect = true;
    else if (result && code == dwarf::DW_OP_plus_uconst)
      (result->isIndirect ? result->addend : result->offset) += operation.getRawOperand(0);
    else
      return std::nullopt;
  }
  return result;
}

std::optional<CfaRule> RowReader::readCfa(const dwarf::UnwindLocation &location, Rule &rule) const {
  if (location.getLocation() == dwarf::UnwindLocation::RegPlusOffset) {
    const std::optional<Register> base = abi.fromDwarf(location.getRegister());
    return base ? std::optional(CfaRule{.base = *base, .offset = location.getOffset()})
                : std::nullopt;
  }
  const std::optional<CfaRule> simple = readExpression(location);
  if (const auto expression = location.getDWARFExpressionBytes(); expression && !simple)
    return CfaRule{.offset = rule.addExpression(expression->getData()), .isExpression = true};
  return simple;
}

Location RowReader::readLocation(const dwarf::UnwindLocation &location, Register reg,
                                 Rule &rule) const {
  using Kind = Location::Kind;
  switch (location.getLocation()) {
  case dwarf::UnwindLocation::Unspecified:
  case dwarf::UnwindLocation::Same:
    return {Kind::InRegister, reg};
  case dwarf::UnwindLocation::CFAPlusOffset:
    return {location.getDereference() ? Kind::AtCfa : Kind::IsCfa, noRegister,
            location.getOffset()};
  case dwarf::UnwindLocation::RegPlusOffset:
    if (const auto holder = abi.fromDwarf(location.getRegister()))
      return {Kind::InRegister, *holder};
    return {};
  default:
    if (const auto address = readExpression(location);
        address && !address->isIndirect && location.getDereference())
      return {Kind::AtRegister, address->base, address->offset};
    if (const auto expression = location.getDWARFExpressionBytes())
      return {location.getDereference() ? Kind::AtExpression : Kind::IsExpression, noRegister,
              rule.addExpression(expression->getData())};
    return {};
  }
}

Rule RowReader::read(const dwarf::UnwindRow &row, const dwarf::CIE &cie, RegisterSet wanted) const {
  const dwarf::RegisterLocations &locations = row.getRegisterLocations();
  const unsigned column = cie.getReturnAddressRegister();
  const dwarf::UnwindLocation link =
      locations.getRegisterLocation(column).value_or(dwarf::UnwindLocation::createSame());
  if (link.getLocation() == dwarf::UnwindLocation::Undefined)
    return Rule::unknownBecause(Reason::Outermost);
  Rule rule{.isSignalFrame = cie.getAugmentationString().contains('S')};
  const std::optional<CfaRule> cfa = readCfa(row.getCFAValue(), rule);
  rule.returnAddress = readLocation(link, abi.fromDwarf(column).value_or(abi.returnAddress), rule);
  if (!cfa || rule.returnAddress == Location{})
    return Rule::unknownBecause(Reason::Inexpressible);
  rule.cfa = *cfa;
  if (abi.signingState != noRegister)
    if (const auto state =
            locations.getRegisterLocation(abi.registers[abi.signingState].dwarfNumber))
      rule.isSigned = state->getConstant() != 0;
  for (const Register reg : wanted) {
    const RegisterInfo &info = abi.registers[reg];
    auto location = locations.getRegisterLocation(info.dwarfNumber);
    // GCC describes d8 as s16 and s17.
    if (!location && info.dwarfHalves)
      location = locations.getRegisterLocation(*info.dwarfHalves);
    if (location && info.dwarfNumber != column)
      rule.saved.push_back({reg, readLocation(*location, reg, rule)});
  }
  return rule;
}

Rule RowReader::readPlain(const dwarf::UnwindRow &row, const dwarf::CIE &cie) const {
  Rule rule = read(row, cie, abi.calleeSaved);
  if ((rule.cfa.isExpression && !rule.isScalable(abi)) ||
      rule.returnAddress.kind > Location::Kind::AtRegister)
    return Rule::unknownBecause(Reason::Inexpressible);
  rule.expressions.resize(rule.cfa.isExpression ? 1 : 0);
  for (SavedRegister &saved : rule.saved)
    if (saved.location.kind > Location::Kind::AtRegister)
      saved.location = {};
  llvm::erase_if(rule.saved, [](const SavedRegister &saved) {
    return saved.location == Location{Location::Kind::InRegister, saved.reg};
  });
  return rule;
}

void addFde(const FdeIndex::Entry &entry, const Architecture &abi, PlanTable &table) {
  Function &function = table.functions.emplace_back(Function{.range = entry.range});
  const auto addRow = [&](Address offset, Rule rule) {
    if (offset >= entry.range.size())
      return;
    const Address start = entry.range.start + offset;
    // A damaged table may go backwards.
    while (!function.rows.empty() && function.rows.back().start >= start)
      function.rows.pop_back();
    function.rows.push_back(
        {.start = start, .rule = std::uint32_t(table.rules.size()), .basis = Basis::Given});
    table.rules.push_back(std::move(rule));
  };
  const auto rows = entry.rows();
  if (!rows || rows->size() == 0 || (*rows)[0].getAddress() != 0)
    return addRow(0, Rule::unknownBecause(Reason::Inexpressible));
  for (const dwarf::UnwindRow &row : *rows) {
    Rule rule = RowReader(abi).readPlain(row, *entry.cie->parsed);
    if (entry.isGo && rule.givesCaller() && rule.saved.empty())
      for (const Register reg : abi.calleeSaved)
        rule.saved.push_back({reg, {}});
    addRow(row.getAddress(), std::move(rule));
  }
}

void addFunctionTable(const ImageFile &image, PlanTable &table) {
  const FunctionTable functions(*image.object);
  if (functions.entries.empty())
    return;
  Decoder decoder(image);
  for (const FunctionTable::Entry &entry : functions.entries) {
    Function &function = table.functions.emplace_back(Function{.range = entry.range});
    for (Address at = entry.range.start; at < entry.range.end;) {
      if (Rule rule = functions.ruleAt(entry, at, decoder);
          function.rows.empty() || rule != table.rules.back()) {
        function.rows.push_back({at, 0, std::uint32_t(table.rules.size())});
        table.rules.push_back(std::move(rule));
      }
      const Instruction *instruction = decoder.decode({at});
      at += instruction ? instruction->size : 1;
    }
  }
  std::ranges::stable_sort(table.functions, {},
                           [](const Function &each) { return each.range.start; });
}

} // namespace

std::vector<AddressRange> coverageOf(const FdeIndex &fdes, const FunctionTable &pdata) {
  std::vector<AddressRange> ranges;
  ranges.reserve(fdes.entries.size() + pdata.entries.size());
  for (const FdeIndex::Entry &entry : fdes.entries)
    ranges.push_back(entry.range);
  for (const FunctionTable::Entry &entry : pdata.entries)
    ranges.push_back(entry.range);
  if (!std::ranges::is_sorted(ranges))
    std::ranges::sort(ranges);
  ranges.erase(std::unique(ranges.begin(), ranges.end()), ranges.end());
  return ranges;
}

PlanTable readFde(const FdeIndex::Entry &entry, const Architecture &abi) {
  PlanTable table;
  addFde(entry, abi, table);
  return table;
}

PlanTable readCompilerPlans(const ImageFile &image, const FdeIndex &fdes) {
  PlanTable table;
  for (const FdeIndex::Entry &entry : fdes.entries)
    addFde(entry, image.architecture, table);
  for (Rule &rule : table.rules)
    if (rule.cfa.isExpression)
      rule = Rule::unknownBecause(Reason::Inexpressible);
  addFunctionTable(image, table);
  const auto overlaps = [](const Function &a, const Function &b) {
    return b.range.start < a.range.end;
  };
  table.functions.erase(std::unique(table.functions.begin(), table.functions.end(), overlaps),
                        table.functions.end());
  return table;
}

Rule ruleOfFde(const FdeIndex::Entry &entry, Address address, const Architecture &abi) {
  const auto rows = entry.rows();
  const dwarf::UnwindRow *row = nullptr;
  if (rows)
    for (const dwarf::UnwindRow &each : *rows)
      if (each.getAddress() <= address - entry.range.start)
        row = &each;
  return row ? RowReader(abi).read(*row, *entry.cie->parsed,
                                   RegisterSet::range(0, abi.registers.size() - 1))
             : Rule::unknownBecause(Reason::Inexpressible);
}

} // namespace clew
