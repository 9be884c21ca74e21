#include "disasm/formats/pe/pe_reader.h"

#include "disasm/cpus/registry.h"
#include "disasm/formats/pe/pe_file.h"
#include "disasm/formats/pe/pe_headers.h"
#include "disasm/formats/pe/pe_outline.h"
#include "disasm/support/text.h"

#include <llvm/Object/COFF.h>

namespace clew {
namespace {

using namespace llvm::COFF;
using namespace llvm::object;

/// Damaged tables can share their entries, and so list far more than the file holds.
constexpr std::size_t maxImports = 1 << 18;

class PeReader {
public:
  PeReader(const PeFile &file, ImageFile &image)
      : file(file), image(image), word(image.architecture.pointerSize) {}

  llvm::Error read();

private:
  llvm::Error readRegions();
  void readRelocations();
  void readImports();
  void readDelayedImports();
  void bindSlots(Address slots, Address names, llvm::StringRef library, Address origin);
  void readLinkTable();
  std::vector<Symbol> readCoffSymbols() const;
  std::vector<Symbol> readExports() const;
  void addFunction(Address address) {
    if (image.isCode(address))
      image.loaderCallees.push_back({address});
  }

  const PeFile &file;
  ImageFile &image;
  const unsigned word;
  std::size_t imports = 0;
  /// Where each entry of the incremental link table jumps.
  std::map<Address, Address> linkTable;
};

llvm::Error PeReader::readRegions() {
  for (const PeSection &section : file.sections) {
    if (section.isTruncated)
      return makeError("truncated PE file: section " + printable(section.name) + " is cut short");
    if (section.bytes.empty() || section.isDwarf())
      continue;
    if (section.range.end < file.base ||
        section.range.end > llvm::maxUIntN(std::uint64_t{8} * word) ||
        (!image.regions.empty() && section.range.start < image.regions.back().range().end))
      return makeError("damaged PE file: section " + printable(section.name) + " is out of place");
    const bool isTable = llvm::is_contained<std::initializer_list<llvm::StringRef>>(
        {".reloc", ".rsrc", ".pdata", ".xdata", ".eh_frame", ".edata", ".idata"}, section.name);
    image.regions.push_back({.start = section.range.start,
                             .bytes = section.bytes,
                             .isCode = section.isCode(),
                             .isConstant = section.isCode() || !section.isWritable(),
                             .isData = !section.isCode() && !isTable});
  }
  return llvm::Error::success();
}

void PeReader::readRelocations() {
  constexpr unsigned offsetBits = 12;
  constexpr unsigned headerSize = sizeof(coff_base_reloc_block_header);
  const AddressRange table = file.directory(BASE_RELOCATION_TABLE);
  for (Address block = table.start; block + headerSize <= table.end;) {
    const Address page = file.base + file.integer(block);
    const Address end =
        std::min(table.end, block + std::max<Address>(file.integer(block + 4), headerSize));
    for (Address at = block + headerSize; at < end; at += 2) {
      const std::uint64_t entry = file.integer(at, 2);
      const Address slot = page + (entry & llvm::maxUIntN(offsetBits));
      const std::optional<Address> target = image.readInteger(slot, word);
      // Most are operands of instructions. Only those that lead to code say anything.
      if (entry >> offsetBits == (word == 8 ? IMAGE_REL_BASED_DIR64 : IMAGE_REL_BASED_HIGHLOW) &&
          target && image.isCode(*target))
        image.pointerSlots[slot].target = target;
    }
    block = end;
  }
  image.isPositionIndependent = table.size() != 0;
}

/// `origin` is what must be taken from the addresses of names to make them relative.
void PeReader::bindSlots(Address slots, Address names, llvm::StringRef library, Address origin) {
  constexpr unsigned hintSize = 2;
  for (Address offset = 0; imports++ < maxImports; offset += word) {
    const std::uint64_t entry = file.integer(names + offset, word);
    if (entry == 0)
      return;
    std::string name = file.string(entry - origin + hintSize).str();
    if (entry >> (8 * word - 1) != 0 || name.empty())
      name = "ordinal_" + std::to_string(entry & UINT16_MAX);
    const Address slot = file.base + slots + offset;
    image.pointerSlots[slot] = {.symbol = std::move(name), .library = library.str()};
    // Until a delay-loaded function is first called, its slot points to a stub.
    addFunction(image.readInteger(slot, word).value_or(0));
  }
}

void PeReader::readImports() {
  using Entry = coff_import_directory_table_entry;
  for (Address at = file.directory(IMPORT_TABLE).start; at != 0; at += sizeof(Entry)) {
    const Address slots = file.integer(at + offsetof(Entry, ImportAddressTableRVA));
    const Address names = file.integer(at + offsetof(Entry, ImportLookupTableRVA));
    if (slots == 0)
      return;
    bindSlots(slots, names != 0 ? names : slots,
              file.string(file.integer(at + offsetof(Entry, NameRVA))), 0);
  }
}

void PeReader::readDelayedImports() {
  using Entry = delay_import_directory_table_entry;
  for (Address at = file.directory(DELAY_IMPORT_DESCRIPTOR).start; at != 0; at += sizeof(Entry)) {
    // Visual C++ 6 wrote whole addresses here, and no attributes.
    const Address origin = file.integer(at + offsetof(Entry, Attributes)) == 0 ? file.base : 0;
    const auto field = [&](std::size_t offset) { return file.integer(at + offset) - origin; };
    if (file.integer(at + offsetof(Entry, Name)) == 0)
      return;
    bindSlots(field(offsetof(Entry, DelayImportAddressTable)),
              field(offsetof(Entry, DelayImportNameTable)),
              file.string(field(offsetof(Entry, Name))), origin);
  }
}

/// An incremental link opens the code with `int3`s and then one `jmp rel32` for each function.
void PeReader::readLinkTable() {
  constexpr std::uint8_t trap = 0xcc;
  constexpr std::uint8_t jump = 0xe9;
  constexpr unsigned entrySize = 5;
  for (const Region &region : image.regions) {
    if (!region.isCode || region.bytes.front() != trap)
      continue;
    for (auto rest = region.bytes.drop_while([](std::uint8_t byte) { return byte == trap; });
         rest.size() >= entrySize && rest.front() == jump; rest = rest.drop_front(entrySize)) {
      const Address entry = region.range().end - rest.size();
      const Address target =
          entry + entrySize +
          llvm::support::endian::read<std::int32_t>(&rest[1], llvm::endianness::little);
      linkTable[entry] = target;
      addFunction(entry);
      addFunction(target);
    }
  }
}

/// MinGW leaves these in what it links.
std::vector<Symbol> PeReader::readCoffSymbols() const {
  std::vector<Symbol> symbols;
  for (std::uint32_t index = 0; index < file.object.getNumberOfSymbols(); ++index) {
    const COFFSymbolRef symbol = llvm::cantFail(file.object.getSymbol(index));
    index += symbol.getNumberOfAuxSymbols();
    const std::size_t section = symbol.getSectionNumber() - 1;
    if (symbol.getComplexType() != IMAGE_SYM_DTYPE_FUNCTION || section >= file.sections.size())
      continue;
    const std::string name =
        undecorated(llvm::expectedToOptional(file.object.getSymbolName(symbol)).value_or(""), word);
    symbols.push_back({llvm::StringRef(name).copy(image.names),
                       {file.sections[section].range.start + symbol.getValue()}});
  }
  return symbols;
}

std::vector<Symbol> PeReader::readExports() const {
  using Table = export_directory_table_entry;
  const AddressRange table = file.directory(EXPORT_TABLE);
  const auto field = [&](std::size_t offset) { return file.integer(table.start + offset); };
  const auto count = [&](std::size_t offset) {
    return std::min<Address>(field(offset), UINT16_MAX);
  };
  std::vector<Symbol> symbols(table.size() == 0 ? 0 : count(offsetof(Table, AddressTableEntries)));
  for (auto [index, symbol] : llvm::enumerate(symbols)) {
    const Address relative =
        file.integer(field(offsetof(Table, ExportAddressTableRVA)) + 4 * index);
    // One that is forwarded to another DLL points to that one's name, within the table.
    symbol.start.address = table.contains(relative) ? 0 : file.base + relative;
    // The name is the function's, not that of its entry in the link table.
    if (const auto entry = linkTable.find(symbol.start.address); entry != linkTable.end())
      symbol.start.address = entry->second;
  }
  for (Address i = 0; !symbols.empty() && i < count(offsetof(Table, NumberOfNamePointers)); ++i)
    if (const Address index = file.integer(field(offsetof(Table, OrdinalTableRVA)) + 2 * i, 2);
        index < symbols.size())
      symbols[index].name =
          file.string(file.integer(field(offsetof(Table, NamePointerRVA)) + 4 * i));
  return symbols;
}

llvm::Error PeReader::read() {
  if (llvm::Error failure = readRegions())
    return failure;
  readRelocations();
  readImports();
  readDelayedImports();
  readLinkTable();
  // Windows calls the entry point like any function, so it is not the outermost frame.
  addFunction(file.base + file.entryPoint);
  const std::vector<Symbol> exports = readExports();
  for (const Symbol &symbol : exports)
    addFunction(symbol.start.address);
  addSymbols(image, readCoffSymbols());
  addSymbols(image, exports);
  image.buildId = file.codeView().id;
  return llvm::Error::success();
}

} // namespace

llvm::Expected<std::unique_ptr<ImageFile>> readPe(std::unique_ptr<llvm::MemoryBuffer> file) {
  auto object = ObjectFile::createCOFFObjectFile(file->getMemBufferRef());
  if (!object)
    return makeError("truncated or damaged PE file: " + llvm::toString(object.takeError()));
  const std::optional<PeFile> pe = PeFile::of(object->get());
  if (!pe)
    return makeError("truncated or damaged PE header");
  llvm::Triple triple;
  triple.setArch((*object)->getArch());
  triple.setOS(llvm::Triple::Win32);
  const Architecture *architecture = triple.isX86() ? findArchitecture(triple) : nullptr;
  if (!architecture || (architecture->pointerSize == 8) != (*object)->is64())
    return makeError("unsupported CPU for a PE file: " + triple.getArchName());
  auto image = std::make_unique<ImageFile>(*architecture, false);
  if (llvm::Error failure = PeReader(*pe, *image).read())
    return failure;
  // Microsoft's linker signs the space before the PE header.
  if (const auto *header = (*object)->getDOSHeader())
    image->mayPushAhead =
        file->getBuffer().take_front(header->AddressOfNewExeHeader).contains("Rich");
  image->elf = outlineOfPe(*pe, architecture->pointerSize);
  image->file = std::move(file);
  image->object = std::move(*object);
  return image;
}

llvm::Expected<std::unique_ptr<ImageFile>> readLoadedPe(llvm::StringRef memory, Address base) {
  std::vector<std::uint8_t> bytes = llvm::arrayRefFromStringRef(memory).vec();
  std::optional<PeHeaders> headers = PeHeaders::of(bytes);
  if (!headers)
    return makeError("truncated or damaged PE header");
  headers->file->PointerToSymbolTable = 0;
  headers->file->NumberOfSymbols = 0;
  if (auto *wide = reinterpret_cast<pe32plus_header *>(headers->file + 1);
      wide->Magic == PE32Header::PE32_PLUS)
    wide->ImageBase = base;
  else
    reinterpret_cast<pe32_header *>(wide)->ImageBase = base;
  for (coff_section &section : headers->sections) {
    section.PointerToRawData = section.VirtualAddress;
    section.SizeOfRawData = section.VirtualSize;
  }
  return readPe(llvm::MemoryBuffer::getMemBufferCopy(llvm::toStringRef(bytes)));
}

void addSymbols(ImageFile &image, llvm::ArrayRef<Symbol> symbols) {
  for (const Symbol &symbol : symbols)
    if (!symbol.name.empty() && image.isCode(symbol.start.address))
      image.symbols.push_back(symbol);
  std::ranges::stable_sort(image.symbols, {}, [](const Symbol &symbol) {
    return std::pair(symbol.start, symbol.size == 0);
  });
}

} // namespace clew
