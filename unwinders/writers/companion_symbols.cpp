#include "unwinders/writers/companion_symbols.h"

namespace clew {
namespace {

using namespace llvm::ELF;

ElfSymbol symbolFor(const CodePiece &piece, const ElfSection &section,
                    llvm::BumpPtrAllocator &names) {
  // A gap is no function, but outside .text LLDB takes nothing else for code.
  const bool isFunction = piece.function || section.name != ".text";
  return {.name = llvm::StringRef(piece.name()).copy(names),
          .value = CodeAddress{piece.range.start, piece.mode}.withModeBit(),
          .size = piece.range.size(),
          .type = static_cast<std::uint8_t>(isFunction ? STT_FUNC : STT_NOTYPE),
          .section = piece.section};
}

/// ARM's ELF supplement marks where each instruction set, and data, begins.
void addMappingSymbols(llvm::ArrayRef<CodePiece> pieces, llvm::ArrayRef<AddressRange> data,
                       std::vector<ElfSymbol> &symbols) {
  for (const CodePiece &piece : pieces) {
    const auto mark = [&](const char *name, Address address) {
      symbols.push_back({.name = name, .value = address, .section = piece.section});
    };
    const char *code = piece.mode == Mode::Compressed ? "$t" : "$a";
    if (piece.function)
      mark(code, piece.range.start);
    // Data that follows a piece belongs to it.
    for (; !data.empty() && data.front().start <= piece.range.end; data = data.drop_front()) {
      if (data.front().start <= piece.range.start)
        continue;
      mark("$d", data.front().start);
      if (data.front().end < piece.range.end)
        mark(code, data.front().end);
    }
  }
}

void endSymbolsAt(Address address, const Architecture &abi, std::vector<ElfSymbol> &symbols) {
  for (ElfSymbol &symbol : symbols)
    if (const Address start = abi.codeAddress(symbol.value).address;
        symbol.isFunction() && start < address)
      symbol.size = std::min(symbol.size, address - start);
}

/// Of two sections with one name, LLDB keeps the larger. Ours must be, though it drops symbols.
void outgrow(const ElfFile &module, std::vector<ElfSymbol> &symbols,
             llvm::BumpPtrAllocator &names) {
  std::size_t size = 0;
  for (const ElfSymbol &symbol : symbols)
    size += symbol.name.size() + 1;
  symbols.resize(std::max(symbols.size(), module.symbols.size() + 1));
  for (const ElfSection &section : module.sections) {
    if (section.name == ".strtab" && section.contents.size() > size)
      symbols.push_back(
          {.name = llvm::StringRef(std::string(section.contents.size() - size, '\0')).copy(names)});
  }
}

} // namespace

std::vector<ElfSymbol> companionSymbols(const Module &files, const PlanTable &plans,
                                        llvm::ArrayRef<CodePiece> pieces,
                                        llvm::BumpPtrAllocator &names) {
  const std::vector<ElfSection> &sections = files.elf().sections;
  std::vector<ElfSymbol> symbols;
  for (const ElfSymbol &symbol : files.symbols())
    if (!symbol.isInSection() ||
        (symbol.section < sections.size() && sections[symbol.section].isLoaded()))
      symbols.push_back(symbol);
  // LLDB would take `$xrv32i2p0` for the name of the code there.
  if (files.elf().machine == EM_RISCV)
    std::erase_if(symbols, std::mem_fn(&ElfSymbol::isMappingSymbol));
  if (files.elf().machine == EM_ARM && std::ranges::none_of(symbols, [](const ElfSymbol &symbol) {
        return symbol.isMappingSymbol() && symbol.name[1] != 'd';
      }))
    addMappingSymbols(pieces, plans.data, symbols);
  for (const CodePiece &piece : pieces) {
    if (piece.isSignalFrame)
      endSymbolsAt(piece.range.start, files.image().architecture, symbols);
    if (!piece.hasSymbol)
      symbols.push_back(symbolFor(piece, sections[piece.section], names));
  }
  outgrow(files.elf(), symbols, names);
  return symbols;
}

} // namespace clew
