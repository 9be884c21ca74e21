#include "unwinders/writers/memory_companion.h"

#include "unwinders/writers/subprograms.h"

namespace clew {
namespace {

using namespace llvm::ELF;

constexpr std::uint16_t textIndex = 1;

ElfSection loadedSection(llvm::StringRef name, Address address, Bytes contents,
                         std::uint64_t flags) {
  ElfSection section = ElfSection::holding(name, SHT_PROGBITS, std::move(contents));
  section.address = address;
  section.flags = SHF_ALLOC | flags;
  return section;
}

ElfSection textOf(const MemoryCode &code) {
  const AddressRange range = code.range();
  Bytes bytes(range.size());
  for (Address at = range.start; at < range.end; ++at)
    bytes[at - range.start] = code.image->readInteger(at, 1).value_or(0);
  // Writable, so that the debugger reads the target's bytes and not these.
  return loadedSection(".text", range.start, std::move(bytes), SHF_EXECINSTR | SHF_WRITE);
}

llvm::Error addSubprograms(ElfFile &companion, const MemoryCode &code,
                           llvm::ArrayRef<CodePiece> pieces) {
  constexpr unsigned room = 16;
  const ElfSection text = companion.sections[textIndex];
  const ElfSection zeros =
      loadedSection(".rodata", llvm::alignTo(text.range().end, room), Bytes(room), 0);
  companion.sections.push_back(zeros);
  Image outline(code.image->architecture, code.image->isBigEndian);
  outline.regions = {{.start = text.address, .bytes = text.contents, .isCode = true},
                     {.start = zeros.address, .bytes = zeros.contents, .isConstant = true}};
  return addSplitSubprograms(companion, outline, pieces);
}

} // namespace

llvm::Expected<Bytes> writeMemoryCompanion(const MemoryCode &code, const ElfFile &program,
                                           bool withSubprograms) {
  const Architecture &abi = code.image->architecture;
  ElfFile companion{program.encoding, program.osAbi, ET_DYN, program.machine, program.flags};
  companion.sections = {{}, textOf(code)};

  std::vector<CodePiece> pieces;
  for (const Function &function : code.plans.functions) {
    pieces.push_back(
        {.range = function.range,
         .mode = function.mode,
         .function = &function,
         .section = textIndex,
         .isStoppedAtStart = function.range.start % 2 == 0 &&
                             code.plans.rules[function.rows.front().rule] != Rule::atEntry(abi)});
    companion.symbols.push_back(
        {.name = function.name,
         .value = CodeAddress{function.range.start, function.mode}.withModeBit(),
         .size = function.range.size(),
         .type = STT_FUNC,
         .section = textIndex});
  }
  companion.setSection(".debug_frame", encodeDebugFrame(abi, code.image->isBigEndian,
                                                        describeFrames(pieces, code.plans)));
  if (withSubprograms)
    if (llvm::Error error = addSubprograms(companion, code, pieces))
      return error;
  return companion.write();
}

} // namespace clew
