#include "unwinders/walker/dwarf_lines.h"

#include "unwinders/walker/demangle.h"

#include <llvm/DebugInfo/DWARF/DWARFCompileUnit.h>

namespace clew {
namespace {

using llvm::DWARFDie;
using LineTable = llvm::DWARFDebugLine::LineTable;

/// No real nesting of scopes, and no real chain of declarations, is as long.
constexpr unsigned maxNesting = 256;

struct Search {
  Address address = 0;
  bool startsAtZero = false;

  bool isIn(Address start, Address end) const {
    return start <= address && address < end && (start != 0 || startsAtZero);
  }

  const llvm::DWARFDebugLine::Row *rowIn(const LineTable &table) const {
    for (const llvm::DWARFDebugLine::Sequence &sequence : table.Sequences)
      if (isIn(sequence.LowPC, sequence.HighPC)) {
        const auto rows = llvm::ArrayRef(table.Rows)
                              .take_front(sequence.LastRowIndex)
                              .drop_front(sequence.FirstRowIndex);
        return std::prev(
            std::ranges::upper_bound(rows.begin() + 1, rows.end(), address, {},
                                     [](const auto &row) { return row.Address.Address; }));
      }
    return nullptr;
  }

  /// Adds the function and then the inlined calls that hold the address, outermost first.
  void descend(const DWARFDie &scope, std::vector<DWARFDie> &chain, unsigned depth = 0) const {
    using namespace llvm::dwarf;
    const std::size_t before = chain.size();
    for (const DWARFDie &child : scope.children()) {
      if (chain.size() != before || depth == maxNesting)
        return;
      const auto ranges = child.isSubroutineDIE()
                              ? llvm::expectedToOptional(child.getAddressRanges())
                              : std::nullopt;
      const bool holds = ranges && llvm::any_of(*ranges, [&](const auto &range) {
                           return isIn(range.LowPC, range.HighPC);
                         });
      if (holds)
        chain.push_back(child);
      if (holds ||
          llvm::is_contained({DW_TAG_lexical_block, DW_TAG_namespace, DW_TAG_module,
                              DW_TAG_structure_type, DW_TAG_class_type, DW_TAG_enumeration_type},
                             child.getTag()) ||
          (chain.empty() && child.getTag() == DW_TAG_subprogram))
        descend(child, chain, depth + 1);
    }
  }
};

} // namespace

DwarfLines::DwarfLines(const llvm::object::ObjectFile &own, const llvm::object::ObjectFile *shared,
                       const std::function<void(llvm::Error)> &warn) {
  const auto open = [&](const llvm::object::ObjectFile &file) {
    return llvm::DWARFContext::create(file, llvm::DWARFContext::ProcessDebugRelocations::Ignore,
                                      nullptr, "", warn, warn);
  };
  this->own = open(own);
  if (shared)
    this->shared = open(*shared);
}

std::string DwarfLines::textOf(const DWARFDie &die, llvm::dwarf::Attribute attribute) const {
  const std::optional<llvm::DWARFFormValue> value = die.find(attribute);
  if (!value || value->getForm() != llvm::dwarf::DW_FORM_GNU_strp_alt)
    return llvm::dwarf::toStringRef(value).str();
  std::uint64_t offset = value->getRawUValue();
  return shared ? shared->getStringExtractor().getCStrRef(&offset).str() : "";
}

std::string DwarfLines::nameOf(DWARFDie die) const {
  using namespace llvm::dwarf;
  std::string plain;
  for (unsigned count = 0; die && count < maxNesting; ++count) {
    for (const Attribute attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name})
      if (const std::string name = textOf(die, attribute); !name.empty())
        return readableName(name);
    plain = plain.empty() ? textOf(die, DW_AT_name) : plain;
    const auto origin = die.find({DW_AT_abstract_origin, DW_AT_specification});
    if (origin && origin->getForm() == DW_FORM_GNU_ref_alt)
      die = shared ? shared->getDIEForOffset(origin->getRawUValue()) : DWARFDie();
    else
      die = origin ? die.getAttributeValueAsReferencedDie(*origin) : DWARFDie();
  }
  return plain;
}

std::vector<SourceLine> DwarfLines::at(Address address, bool startsAtZero) const {
  const Search search{address, startsAtZero};
  llvm::DWARFUnit *unit = own->getCompileUnitForCodeAddress(address);
  const LineTable *table = nullptr;
  const llvm::DWARFDebugLine::Row *row = nullptr;
  const auto hasRow = [&](llvm::DWARFUnit *each) {
    table = own->getLineTableForUnit(unit = each);
    row = table ? search.rowIn(*table) : nullptr;
    return row != nullptr;
  };
  if (!unit || (!hasRow(unit) && llvm::none_of(own->compile_units(), [&](const auto &each) {
        return hasRow(each.get());
      })))
    return {};
  const std::string folder = textOf(unit->getUnitDIE(), llvm::dwarf::DW_AT_comp_dir);
  const auto lineAt = [&](std::uint64_t file, std::uint64_t line) {
    SourceLine source{.line = static_cast<unsigned>(line)};
    table->getFileNameByIndex(
        file, folder, llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath, source.file);
    return source;
  };
  std::vector<DWARFDie> chain;
  search.descend(unit->getNonSkeletonUnitDIE(/*ExtractUnitDIEOnly=*/false), chain);
  std::vector<SourceLine> lines{lineAt(row->File, row->Line)};
  for (const DWARFDie &call : llvm::reverse(chain)) {
    lines.back().function = nameOf(call);
    if (call.getTag() != llvm::dwarf::DW_TAG_inlined_subroutine)
      break;
    lines.push_back(lineAt(llvm::dwarf::toUnsigned(call.find(llvm::dwarf::DW_AT_call_file), 0),
                           llvm::dwarf::toUnsigned(call.find(llvm::dwarf::DW_AT_call_line), 0)));
  }
  return lines;
}

} // namespace clew
