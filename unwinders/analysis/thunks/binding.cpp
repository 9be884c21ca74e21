#include "unwinders/analysis/thunks/binding.h"

#include <llvm/Object/ELFObjectFile.h>

namespace clew {

using namespace llvm::ELF;
using namespace llvm::object;

DynamicSymbols::DynamicSymbols(const ImageFile &image) : image(image) {
  const auto *elf = llvm::dyn_cast_if_present<ELFObjectFileBase>(image.object.get());
  if (!elf)
    return;
  const std::vector<VersionEntry> versions =
      llvm::expectedToOptional(elf->readDynsymVersions()).value_or(std::vector<VersionEntry>());
  const ElfSection *indices = image.elf.findSection(".gnu.version");
  std::map<SymbolRef, std::string> versionsBySymbol;
  std::size_t count = 0;
  for (const ELFSymbolRef symbol : elf->getDynamicSymbolIterators()) {
    const std::string version = count < versions.size() ? versions[count].Name : "";
    // The null symbol is left out above, and has an index here.
    const std::uint64_t index =
        !indices ? 0 : image.readInteger(indices->address + 2 * (count + 1), 2).value_or(0);
    ++count;
    const auto name = llvm::expectedToOptional(symbol.getName());
    const auto flags = llvm::expectedToOptional(symbol.getFlags());
    const auto address = llvm::expectedToOptional(symbol.getValue());
    if (!name || !flags || !address)
      continue;
    versionsBySymbol[symbol] = versionsByName[*name] = version;
    if ((*flags & SymbolRef::SF_Undefined) == 0 && symbol.getBinding() != STB_LOCAL)
      definitions[*name].push_back({.address = *address,
                                    .isIndirect = symbol.getELFType() == STT_GNU_IFUNC,
                                    .version = version,
                                    .isHidden = (index & VERSYM_HIDDEN) != 0,
                                    .isBase = (index & VERSYM_VERSION) <= VER_NDX_GLOBAL + 1});
  }
  for (const ELFSectionRef section : elf->sections())
    if ((section.getFlags() & SHF_ALLOC) != 0)
      for (const RelocationRef &relocation : section.relocations())
        if (const auto found = versionsBySymbol.find(*relocation.getSymbol());
            found != versionsBySymbol.end())
          versionsBySlot[relocation.getOffset()] = found->second;
}

DynamicSymbols::Reference DynamicSymbols::referenceAt(Address slot) const {
  const auto bound = image.pointerSlots.find(slot);
  if (bound == image.pointerSlots.end())
    return {};
  const std::string &name = bound->second.symbol;
  const auto version = versionsBySlot.find(slot);
  return {name, version == versionsBySlot.end() ? versionsByName.lookup(name) : version->second};
}

const DynamicSymbols::Definition *DynamicSymbols::find(const Reference &reference) const {
  const auto found = definitions.find(reference.name);
  if (found == definitions.end())
    return nullptr;
  const Definition *byDefault = nullptr;
  for (const Definition &definition : found->second) {
    const bool isUnversioned = definition.version.empty() && !definition.isHidden;
    if (reference.version.empty() ? definition.isBase
                                  : isUnversioned || definition.version == reference.version)
      return &definition;
    if (reference.version.empty() && !definition.isHidden)
      byDefault = &definition;
  }
  return byDefault;
}

} // namespace clew
