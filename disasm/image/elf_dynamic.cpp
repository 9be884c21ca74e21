#include "disasm/image/elf_dynamic.h"

#include <llvm/Object/ELF.h>

namespace clew {
namespace {

using namespace llvm::ELF;
using llvm::object::ELFFile;

enum class Meaning : std::uint8_t { Other, Relative, Indirect, Symbol, SymbolPlusAddend };

/// Every CPU's ABI names its few dynamic relocations alike, so the name tells what one means.
Meaning meaningOf(llvm::StringRef name) {
  if (name.ends_with("_IRELATIVE"))
    return Meaning::Indirect;
  if (name.ends_with("_RELATIVE"))
    return Meaning::Relative;
  if (name.ends_with("_JUMP_SLOT") || name.ends_with("_GLOB_DAT"))
    return Meaning::Symbol;
  for (const llvm::StringRef word : {"R_386_32", "R_X86_64_64", "_ABS32", "_ABS64", "_REL32"})
    if (name.ends_with(word))
      return Meaning::SymbolPlusAddend;
  return Meaning::Other;
}

template <class Elf> class SlotReader {
public:
  SlotReader(const ELFFile<Elf> &elf, Image &image) : elf(elf), image(image) {}

  llvm::Error read();

private:
  using Section = typename Elf::Shdr;

  llvm::Error readSymbols(const Section &table);
  llvm::Error readRelocations(const Section &section);
  void relocate(const typename Elf::Rel &relocation, std::optional<Address> addend);
  void readMipsGot();
  PointerSlot boundTo(std::uint64_t index) const;
  Address wordAt(Address address) const {
    return image.readInteger(address, image.architecture.pointerSize).value_or(0);
  }

  const ELFFile<Elf> &elf;
  Image &image;
  typename Elf::SymRange symbols;
  llvm::StringRef strings;
};

template <class Elf> llvm::Error SlotReader<Elf>::read() {
  const auto sections = llvm::cantFail(elf.sections());
  for (const Section &section : sections)
    if (section.sh_type == SHT_DYNSYM)
      if (llvm::Error failure = readSymbols(section))
        return failure;
  for (const Section &section : sections)
    if ((section.sh_flags & SHF_ALLOC) != 0)
      if (llvm::Error failure = readRelocations(section))
        return failure;
  if (elf.getHeader().e_machine == EM_MIPS)
    readMipsGot();
  return llvm::Error::success();
}

template <class Elf> llvm::Error SlotReader<Elf>::readSymbols(const Section &table) {
  if (llvm::Error failure = elf.symbols(&table).moveInto(symbols))
    return failure;
  return elf.getStringTableForSymtab(table).moveInto(strings);
}

template <class Elf> llvm::Error SlotReader<Elf>::readRelocations(const Section &section) {
  if (section.sh_type == SHT_REL) {
    auto relocations = elf.rels(section);
    if (!relocations)
      return relocations.takeError();
    for (const auto &relocation : *relocations)
      relocate(relocation, std::nullopt);
  } else if (section.sh_type == SHT_RELA) {
    auto relocations = elf.relas(section);
    if (!relocations)
      return relocations.takeError();
    for (const auto &relocation : *relocations)
      relocate(relocation, static_cast<typename Elf::uint>(relocation.r_addend));
  } else if (section.sh_type == SHT_RELR) {
    auto packed = elf.relrs(section);
    if (!packed)
      return packed.takeError();
    for (const auto &relocation : elf.decode_relrs(*packed))
      image.pointerSlots[relocation.r_offset] = {.target = wordAt(relocation.r_offset)};
  }
  return llvm::Error::success();
}

template <class Elf> PointerSlot SlotReader<Elf>::boundTo(std::uint64_t index) const {
  if (index >= symbols.size())
    return {};
  const auto &symbol = symbols[index];
  PointerSlot slot{.symbol = llvm::expectedToOptional(symbol.getName(strings)).value_or("").str(),
                   .isIndirect = symbol.getType() == STT_GNU_IFUNC};
  if (!symbol.isUndefined() || index == 0)
    slot.target = symbol.st_value;
  return slot;
}

template <class Elf>
void SlotReader<Elf>::relocate(const typename Elf::Rel &relocation, std::optional<Address> addend) {
  // MIPS64 packs three types into one; the first decides.
  const std::uint32_t packed = relocation.getType(elf.isMips64EL());
  const std::uint32_t type = elf.getHeader().e_machine == EM_MIPS ? packed & 0xff : packed;
  const Meaning meaning = meaningOf(elf.getRelocationTypeName(type));
  if (meaning == Meaning::Other)
    return;
  PointerSlot slot = boundTo(relocation.getSymbol(elf.isMips64EL()));
  const Address added = addend ? *addend : wordAt(relocation.r_offset);
  if (meaning == Meaning::Relative || meaning == Meaning::Indirect)
    slot = {.target = added, .isIndirect = meaning == Meaning::Indirect};
  else if (meaning == Meaning::SymbolPlusAddend && slot.symbol.empty())
    slot.target = added;
  else if (meaning == Meaning::SymbolPlusAddend && slot.target)
    *slot.target += added;
  image.pointerSlots[relocation.r_offset] = std::move(slot);
}

/// MIPS has no relocations for its GOT: the last dynamic symbols pair off with the last entries.
template <class Elf> void SlotReader<Elf>::readMipsGot() {
  std::map<std::uint64_t, std::uint64_t> tags;
  for (const auto &entry :
       llvm::expectedToOptional(elf.dynamicEntries()).value_or(typename Elf::DynRange()))
    tags[entry.getTag()] = entry.getVal();
  if (!tags.contains(DT_MIPS_GOTSYM))
    return;
  const unsigned word = image.architecture.pointerSize;
  Address slot = tags[DT_PLTGOT] + tags[DT_MIPS_LOCAL_GOTNO] * word;
  for (std::uint64_t index = tags[DT_MIPS_GOTSYM]; index < symbols.size(); ++index, slot += word)
    image.pointerSlots[slot] = boundTo(index);
}

} // namespace

template <class Elf> llvm::Error readPointerSlots(const ELFFile<Elf> &elf, Image &image) {
  return SlotReader<Elf>(elf, image).read();
}

template llvm::Error readPointerSlots(const llvm::object::ELF32LEFile &, Image &);
template llvm::Error readPointerSlots(const llvm::object::ELF32BEFile &, Image &);
template llvm::Error readPointerSlots(const llvm::object::ELF64LEFile &, Image &);
template llvm::Error readPointerSlots(const llvm::object::ELF64BEFile &, Image &);

} // namespace clew
