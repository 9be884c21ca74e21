#include "unwinders/walker/recipe.h"

#include "unwinders/plans/llvm_frames.h"

namespace clew {
namespace {

using Base = Source::Base;
using llvm::dwarf::UnwindLocation;

Source sourceOf(const Location &location) {
  switch (location.kind) {
  case Location::Kind::InRegister:
    return {Base::Register, location.base};
  case Location::Kind::AtCfa:
    return {Base::Cfa, noRegister, location.offset, /*isLoaded=*/true};
  case Location::Kind::AtRegister:
    return {Base::Register, location.base, location.offset, /*isLoaded=*/true};
  default:
    return {};
  }
}

Source sourceOf(const UnwindLocation &location, Register own, const Architecture &architecture) {
  switch (location.getLocation()) {
  case UnwindLocation::Unspecified:
  case UnwindLocation::Same:
    return {Base::Register, own};
  case UnwindLocation::CFAPlusOffset:
    return {Base::Cfa, noRegister, location.getOffset(), isInMemory(location)};
  case UnwindLocation::RegPlusOffset:
    return {Base::Register, architecture.fromDwarf(location.getRegister()).value_or(noRegister),
            location.getOffset(), isInMemory(location)};
  default:
    if (const auto expression = location.getDWARFExpressionBytes())
      return {.base = Base::Expression,
              .isLoaded = isInMemory(location),
              .expression = expression->getData()};
    return {};
  }
}

} // namespace

Recipe Recipe::of(const Rule &rule) {
  Recipe recipe{
      rule.unknown,
      rule.isSignalFrame,
      {Base::Register, rule.cfa.base, rule.cfa.offset, rule.cfa.isIndirect, rule.cfa.addend},
      sourceOf(rule.returnAddress)};
  if (!rule.computedCfa.empty()) {
    recipe.unknown = Reason::None;
    recipe.cfa = {.base = Base::Expression, .expression = rule.computedCfa};
  }
  for (const SavedRegister &saved : rule.saved)
    recipe.registers.emplace_back(saved.reg, sourceOf(saved.location));
  return recipe;
}

Recipe Recipe::of(const FdeIndex::Entry &entry, Address address, const Architecture &architecture) {
  const llvm::dwarf::FDE &fde = *entry.fde;
  const auto rows = rowsOf(fde);
  const llvm::dwarf::UnwindRow *row = nullptr;
  if (rows)
    for (const llvm::dwarf::UnwindRow &each : *rows)
      if (each.getAddress() - fde.getInitialLocation() <= address - entry.range.start)
        row = &each;
  if (!row)
    return {.unknown = Reason::Inexpressible};

  const llvm::dwarf::RegisterLocations &locations = row->getRegisterLocations();
  const unsigned column = fde.getLinkedCIE()->getReturnAddressRegister();
  Recipe recipe{.isSignalFrame = fde.getLinkedCIE()->getAugmentationString().contains('S'),
                .cfa = sourceOf(row->getCFAValue(), noRegister, architecture),
                .returnAddress = sourceOf(
                    locations.getRegisterLocation(column).value_or(UnwindLocation::createSame()),
                    architecture.fromDwarf(column).value_or(noRegister), architecture)};
  if (recipe.returnAddress.base == Base::Lost)
    return {.unknown = Reason::Outermost};
  for (const auto &[reg, info] : llvm::enumerate(architecture.registers))
    if (const auto location = locations.getRegisterLocation(info.dwarfNumber);
        location && info.dwarfNumber != column)
      recipe.registers.emplace_back(reg, sourceOf(*location, reg, architecture));
  return recipe;
}

} // namespace clew
