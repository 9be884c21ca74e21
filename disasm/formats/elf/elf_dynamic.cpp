#include "disasm/formats/elf/elf_dynamic.h"

namespace clew {
namespace {

using namespace llvm::ELF;

enum class Meaning : std::uint8_t { Other, Relative, Indirect, Symbol, SymbolPlusAddend };

/// Every CPU's ABI names its few dynamic relocations alike, so the name tells what one means.
Meaning meaningOf(llvm::StringRef name) {
  if (name.ends_with("_IRELATIVE"))
    return Meaning::Indirect;
  if (name.ends_with("_RELATIVE"))
    return Meaning::Relative;
  if (name.ends_with("_JUMP_SLOT") || name.ends_with("_GLOB_DAT"))
    return Meaning::Symbol;
  for (const llvm::StringRef word :
       {"R_386_32", "R_X86_64_64", "_ABS32", "_ABS64", "_REL32", "R_RISCV_32", "R_RISCV_64"})
    if (name.ends_with(word))
      return Meaning::SymbolPlusAddend;
  return Meaning::Other;
}

PointerSlot boundTo(const ElfFile &elf, std::uint64_t index) {
  if (index == 0 || index > elf.dynamicSymbols.size())
    return {};
  const ElfSymbol &symbol = elf.dynamicSymbols[index - 1];
  return {symbol.name.str(),
          symbol.section == SHN_UNDEF ? std::nullopt : std::optional(symbol.value),
          symbol.type == STT_GNU_IFUNC};
}

} // namespace

void readPointerSlots(const ElfFile &elf, Image &image) {
  const unsigned word = elf.encoding.pointerSize;
  for (const ElfRelocation &relocation : elf.relocations) {
    const Meaning meaning = meaningOf(relocation.type);
    if (meaning == Meaning::Other)
      continue;
    PointerSlot &slot = image.pointerSlots[relocation.address] = boundTo(elf, relocation.symbol);
    const Address added = relocation.addend
                              ? *relocation.addend
                              : image.readInteger(relocation.address, word).value_or(0);
    if (meaning == Meaning::Relative || meaning == Meaning::Indirect)
      slot = {.target = added, .isIndirect = meaning == Meaning::Indirect};
    else if (meaning == Meaning::SymbolPlusAddend && slot.symbol.empty())
      slot.target = added;
    else if (meaning == Meaning::SymbolPlusAddend && slot.target)
      *slot.target += added;
  }

  // MIPS has no relocations for its GOT: the last dynamic symbols pair off with the last entries.
  std::map<std::uint64_t, std::uint64_t> tags = elf.dynamicTags();
  if (elf.machine != EM_MIPS || !tags.contains(DT_MIPS_GOTSYM))
    return;
  Address slot = tags[DT_PLTGOT] + (tags[DT_MIPS_LOCAL_GOTNO] * word);
  for (std::uint64_t index = tags[DT_MIPS_GOTSYM]; index <= elf.dynamicSymbols.size();
       ++index, slot += word)
    image.pointerSlots[slot] = boundTo(elf, index);
}

} // namespace clew
