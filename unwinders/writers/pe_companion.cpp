#include "unwinders/writers/pe_companion.h"

#include "disasm/formats/pe/pe_file.h"
#include "disasm/formats/pe/pe_headers.h"
#include "disasm/formats/pe/pe_outline.h"
#include "disasm/support/text.h"
#include "unwinders/writers/code_layout.h"

namespace clew {
namespace {

using namespace llvm::COFF;
using namespace llvm::ELF;
using namespace llvm::object;

constexpr Encoding littleEndian{.isBigEndian = false};

/// The file's own symbol table, and more after it.
class SymbolTable {
public:
  explicit SymbolTable(const COFFObjectFile &object) : count(object.getNumberOfSymbols()) {
    const llvm::ArrayRef<std::uint8_t> own =
        llvm::arrayRefFromStringRef(object.getData().substr(object.getPointerToSymbolTable()));
    const std::size_t size = std::size_t{count} * Symbol16Size;
    symbols.append(own.take_front(size));
    if (object.getPointerToSymbolTable() != 0)
      strings.append(own.drop_front(size).take_front(object.getStringTableSize()));
    if (strings.size() == 0)
      strings.u32(0);
  }

  std::size_t addString(llvm::StringRef text) {
    const std::size_t offset = strings.size();
    strings.string(text);
    return offset;
  }

  void addFunction(llvm::StringRef name, std::size_t section, std::uint32_t offset) {
    symbols.u32(0);
    symbols.u32(addString(name));
    symbols.u32(offset);
    symbols.u16(section);
    symbols.u16(IMAGE_SYM_DTYPE_FUNCTION << SCT_COMPLEX_TYPE_SHIFT);
    symbols.u8(IMAGE_SYM_CLASS_STATIC);
    symbols.u8(0);
    ++count;
  }

  Bytes take() {
    strings.overwrite(0, strings.size(), 4);
    symbols.append(strings.take());
    return symbols.take();
  }

  std::uint32_t count;

private:
  ByteWriter symbols{littleEndian};
  ByteWriter strings{littleEndian};
};

} // namespace

llvm::Expected<Bytes> writePeCompanion(const Module &files, const PlanTable &plans) {
  const ImageFile &image = files.image();
  const PeFile file = *PeFile::of(image.object.get());
  const std::vector<CodePiece> pieces = layOutCode(files, plans);
  auto ownFrames = files.elf().uncompressed(".debug_frame");
  if (!ownFrames)
    return ownFrames.takeError();
  const Bytes frames = encodeDebugFrame(image.architecture, false, describeFrames(pieces, plans),
                                        std::move(*ownFrames));

  SymbolTable symbols(file.object);
  // Exports do not count, since they name entries of the link table. Nor does a PDB, whose public
  // symbols LLDB leaves out of this file's table.
  const bool hasSymbols = symbols.count != 0;
  for (const CodePiece &piece : pieces)
    if (!piece.hasSymbol || (!hasSymbols && !piece.continuesSymbol))
      symbols.addFunction(piece.name(), piece.section - firstIndexOf(file) + 1,
                          piece.range.start - files.elf().sections[piece.section].address);

  coff_section added{};
  const std::string name = "/" + std::to_string(symbols.addString(".debug_frame"));
  ByteWriter out(littleEndian, llvm::arrayRefFromStringRef(image.file->getBuffer()).vec());
  out.padTo(8);
  added.PointerToRawData = out.size();
  added.SizeOfRawData = frames.size();
  added.VirtualSize = frames.size();
  // LLDB gives it an address like any section. Right after the module, it would hide the next one.
  added.VirtualAddress = llvm::alignDown(UINT32_MAX - frames.size(), 4096);
  added.Characteristics =
      IMAGE_SCN_CNT_INITIALIZED_DATA | IMAGE_SCN_MEM_DISCARDABLE | IMAGE_SCN_MEM_READ;
  out.append(frames);
  const std::size_t symbolsAt = out.size();
  out.append(symbols.take());
  out.padTo(8);

  Bytes copy = out.take();
  const std::optional<PeHeaders> headers = PeHeaders::of(copy);
  if (!headers || name.size() > NameSize || !llvm::isUInt<31>(copy.size()))
    return makeError("it is too large, or its headers are damaged");
  std::ranges::copy(name, std::begin(added.Name));
  for (const auto [header, section] : llvm::zip(headers->sections, file.sections))
    if (section.name == ".debug_frame")
      std::ranges::copy(".unused", std::begin(header.Name));
  headers->file->NumberOfSections += 1;
  headers->file->PointerToSymbolTable = symbolsAt;
  headers->file->NumberOfSymbols = symbols.count;
  // There may be no room for another section where the headers are, so they move to the end.
  headers->stub->AddressOfNewExeHeader = copy.size();
  llvm::append_range(copy, headers->all.vec());
  llvm::append_range(copy, std::bit_cast<std::array<std::uint8_t, sizeof added>>(added));
  return copy;
}

} // namespace clew
