#include "unwinders/plans/compiler_tables.h"

#include "unwinders/plans/fde_index.h"
#include "unwinders/plans/function_table.h"
#include "unwinders/plans/llvm_frames.h"

namespace clew {
namespace {

namespace dwarf = llvm::dwarf;
using llvm::object::ObjectFile;

class RowReader {
public:
  explicit RowReader(const Architecture &abi) : abi(abi) {}

  Rule read(const dwarf::UnwindRow &row, const dwarf::CIE &cie) const;

private:
  /// Reads `breg N`, then optionally `deref` and `plus_uconst`.
  std::optional<CfaRule> readExpression(const dwarf::UnwindLocation &location) const;
  std::optional<CfaRule> readCfa(const dwarf::UnwindLocation &location) const;
  std::optional<Location> readLocation(const dwarf::UnwindRow &row, unsigned column,
                                       Register reg) const;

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

std::optional<CfaRule> RowReader::readCfa(const dwarf::UnwindLocation &location) const {
  if (location.getLocation() != dwarf::UnwindLocation::RegPlusOffset)
    return readExpression(location);
  const std::optional<Register> base = abi.fromDwarf(location.getRegister());
  return base ? std::optional(CfaRule{.base = *base, .offset = location.getOffset()})
              : std::nullopt;
}

std::optional<Location> RowReader::readLocation(const dwarf::UnwindRow &row, unsigned column,
                                                Register reg) const {
  using Kind = Location::Kind;
  const auto location = row.getRegisterLocations().getRegisterLocation(column);
  switch (location ? location->getLocation() : dwarf::UnwindLocation::Same) {
  case dwarf::UnwindLocation::Unspecified:
  case dwarf::UnwindLocation::Same:
    return Location{Kind::InRegister, reg};
  case dwarf::UnwindLocation::Undefined:
    return Location{};
  case dwarf::UnwindLocation::CFAPlusOffset:
    if (isInMemory(*location))
      return Location{Kind::AtCfa, noRegister, location->getOffset()};
    return std::nullopt;
  case dwarf::UnwindLocation::RegPlusOffset:
    if (const auto holder = abi.fromDwarf(location->getRegister()))
      return Location{Kind::InRegister, *holder};
    return std::nullopt;
  default:
    if (const auto address = readExpression(*location);
        address && !address->isIndirect && isInMemory(*location))
      return Location{Kind::AtRegister, address->base, address->offset};
    return std::nullopt;
  }
}

Rule RowReader::read(const dwarf::UnwindRow &row, const dwarf::CIE &cie) const {
  const unsigned column = cie.getReturnAddressRegister();
  const auto cfa = readCfa(row.getCFAValue());
  const auto returnAddress =
      readLocation(row, column, abi.fromDwarf(column).value_or(abi.returnAddress));
  if (returnAddress == Location{})
    return Rule::unknownBecause(Reason::Outermost);
  if (!cfa || !returnAddress)
    return Rule::unknownBecause(Reason::Inexpressible);
  Rule rule{.isSignalFrame = cie.getAugmentationString().contains('S'),
            .cfa = *cfa,
            .returnAddress = *returnAddress};
  for (const Register reg : abi.calleeSaved) {
    const Location location =
        readLocation(row, abi.registers[reg].dwarfNumber, reg).value_or(Location{});
    if (location != Location{Location::Kind::InRegister, reg})
      rule.saved.push_back({reg, location});
  }
  return rule;
}

void addFunctionTable(const Image &image, PlanTable &table) {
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

std::vector<AddressRange> readCompilerCoverage(const ObjectFile &object) {
  std::vector<AddressRange> ranges;
  const FdeIndex index(object);
  ranges.reserve(index.entries.size());
  for (const FdeIndex::Entry &entry : index.entries)
    ranges.push_back(entry.range);
  for (const FunctionTable functions(object); const FunctionTable::Entry &entry : functions.entries)
    ranges.push_back(entry.range);
  std::ranges::sort(ranges);
  ranges.erase(std::unique(ranges.begin(), ranges.end()), ranges.end());
  return ranges;
}

PlanTable readCompilerPlans(const Image &image) {
  PlanTable table;
  const RowReader reader(image.architecture);
  const auto addFunction = [&](const dwarf::FDE &fde, AddressRange range) {
    Function &function = table.functions.emplace_back(Function{.range = range});
    const auto addRow = [&](Address offset, Rule rule) {
      function.rows.push_back({range.start + offset, 0, std::uint32_t(table.rules.size())});
      table.rules.push_back(std::move(rule));
    };
    const auto rows = rowsOf(fde);
    if (!rows || rows->size() == 0 || (*rows)[0].getAddress() != fde.getInitialLocation())
      return addRow(0, Rule::unknownBecause(Reason::Inexpressible));
    for (const dwarf::UnwindRow &row : *rows)
      addRow(row.getAddress() - fde.getInitialLocation(), reader.read(row, *fde.getLinkedCIE()));
  };
  const FdeIndex index(*image.object);
  for (const FdeIndex::Entry &entry : index.entries)
    addFunction(*entry.fde, entry.range);
  addFunctionTable(image, table);
  const auto overlaps = [](const Function &a, const Function &b) {
    return b.range.start < a.range.end;
  };
  table.functions.erase(std::unique(table.functions.begin(), table.functions.end(), overlaps),
                        table.functions.end());
  return table;
}

} // namespace clew
