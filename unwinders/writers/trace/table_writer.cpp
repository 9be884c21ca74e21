#include "unwinders/writers/trace/table_writer.h"

#include "disasm/formats/elf/elf_file.h"
#include "disasm/support/text.h"
#include "unwinders/writers/trace/operations.h"

namespace clew {
namespace {

using namespace llvm::ELF;

/// A lookup reads half a block, and each block costs an index entry and a whole rule. A block ends
/// once it has the first size if the next rule is a short one, and at the second in any case.
constexpr std::size_t usualBlockSize = 256;
constexpr std::size_t largeBlockSize = 384;

/// Turns rules into the reader's form.
class Translator {
public:
  explicit Translator(const Architecture &abi) : abi(abi), columns{abi.returnAddress} {
    for (const Register reg : abi.calleeSaved)
      if (reg < abi.coreRegisters.general.size())
        columns.push_back(reg);
    format.wordSize = abi.pointerSize;
    format.stackPointer = numberOf(abi.stackPointer);
    format.pushedByCall = abi.pushedByCall;
    format.columnCount = columns.size();
    for (const auto [column, reg] : llvm::enumerate(columns))
      format.columns[column] = numberOf(reg);
  }

  /// Call it for each row in order.
  ClewRule translate(const Rule *rule) {
    if (rule && rule->unknown == Reason::Outermost)
      return {.status = ClewRuleOutermost};
    if (!rule || !rule->isPlain() || !isGeneral(rule->cfa.base))
      return {.status = ClewRuleUnknown};
    ClewRule result{ClewRuleKnown, numberOf(rule->cfa.base), rule->cfa.isIndirect, rule->cfa.offset,
                    rule->cfa.isIndirect ? rule->cfa.addend : 0};
    for (const auto [column, reg] : llvm::enumerate(columns)) {
      Location location = column == 0 ? rule->returnAddress : rule->locationOf(reg);
      if (column != 0 && isPopped(location, rule->cfa, column))
        location = {Location::Kind::InRegister, reg};
      result.columns[column] = translate(location);
    }
    return result;
  }

  ClewTable format{};

private:
  bool isGeneral(Register reg) const { return abi.registers[reg].dwarfNumber < ClewMaxRegisters; }
  std::uint8_t numberOf(Register reg) const { return abi.registers[reg].dwarfNumber; }

  /// Compilers seldom say that a register is restored. They go on naming its old slot.
  bool isPopped(const Location &location, const CfaRule &cfa, std::size_t column) {
    const bool isBelow = location.kind == Location::Kind::AtCfa && cfa.base == abi.stackPointer &&
                         !cfa.isIndirect && std::int64_t{location.offset} + cfa.offset < 0;
    if (!isBelow)
      lastInFrame[column] = location;
    return isBelow && lastInFrame[column] == location;
  }

  ClewLocation translate(const Location &location) const {
    if (location.kind == Location::Kind::AtCfa)
      return {ClewAtCfa, 0, location.offset};
    if (location.kind == Location::Kind::Lost || !isGeneral(location.base))
      return {ClewLost, 0, 0};
    if (location.kind == Location::Kind::InRegister)
      return {ClewInRegister, numberOf(location.base), 0};
    return {ClewAtRegister, numberOf(location.base), location.offset};
  }

  const Architecture &abi;
  std::vector<Register> columns;
  std::array<Location, ClewMaxColumns> lastInFrame{};
};

struct Block {
  Address start = 0;
  Bytes operations;
};

std::vector<Block> encodeBlocks(Translator &translator, llvm::ArrayRef<TableRow> rows) {
  std::vector<Block> blocks;
  ClewMachine machine{};
  Address reached = 0;
  for (const TableRow &row : rows) {
    const ClewRule rule = translator.translate(row.rule);
    if (isSameRule(rule, machine.rule))
      continue;
    const std::size_t size = blocks.empty() ? largeBlockSize : blocks.back().operations.size();
    const bool isShort =
        rule.status != ClewRuleKnown || rule.offset == translator.format.pushedByCall;
    if (size >= (isShort ? usualBlockSize : largeBlockSize)) {
      blocks.push_back({row.start});
      machine = {};
      reached = row.start;
    }
    appendChange(translator.format, row.start - reached, rule, machine, blocks.back().operations);
    reached = row.start;
  }
  return blocks;
}

/// The build ID if it is loaded, or else the largest stretch of code.
ClewIdentity identify(const ImageFile &image, const ElfFile &outline) {
  for (const ElfNote &note : outline.notes) {
    if (note.owner != "GNU" || note.type != NT_GNU_BUILD_ID || note.contents.empty())
      continue;
    for (const ElfSegment &segment : outline.segments)
      if (segment.type == PT_LOAD && segment.bytes.begin() <= note.contents.begin() &&
          note.contents.end() <= segment.bytes.end())
        return {segment.address + (note.contents.begin() - segment.bytes.begin()),
                identityHash(llvm::arrayRefFromStringRef(note.contents)),
                static_cast<std::uint32_t>(note.contents.size())};
  }
  const Region *largest = nullptr;
  for (const Region &region : image.regions)
    if (region.isCode && (!largest || region.bytes.size() > largest->bytes.size()))
      largest = &region;
  if (!largest)
    return {outline.extent().start, 0, 0};
  return {largest->start, identityHash(largest->bytes),
          static_cast<std::uint32_t>(largest->bytes.size())};
}

} // namespace

Bytes encodeTable(const Architecture &abi, const TableSubject &subject,
                  llvm::ArrayRef<TableRow> rows) {
  Translator translator(abi);
  ClewTable &format = translator.format;
  const auto isMisaligned = [&](const TableRow &row) {
    return row.start % format.advanceUnit != 0;
  };
  for (format.advanceUnit = abi.instructionAlignment;
       format.advanceUnit > 1 &&
       std::size_t(llvm::count_if(rows, isMisaligned)) > rows.size() / 16;)
    format.advanceUnit /= 2;
  const std::vector<Block> blocks = encodeBlocks(translator, rows);

  const Address base = subject.extent.start;
  ByteWriter out({.pointerSize = 8});
  out.append(llvm::arrayRefFromStringRef(CLEW_TABLE_MAGIC));
  const llvm::ArrayRef<std::uint8_t> columns = format.columns;
  const auto further = columns.drop_front(ClewShortColumns)
                           .take_front(format.columnCount > ClewShortColumns ? columns.size() : 0);
  out.u16(further.empty() ? 1 : ClewTableVersion);
  out.u16(ClewHeaderSize + further.size());
  out.u16(subject.machine);
  out.append({format.wordSize, subject.isBigEndian, format.advanceUnit, format.stackPointer,
              format.pushedByCall, format.columnCount});
  out.append(columns.take_front(ClewShortColumns));
  out.u32(blocks.size());
  out.pointer(base);
  out.u32(subject.extent.size());
  out.u32(subject.identity.address - base);
  out.u32(subject.identity.size);
  out.pointer(subject.identity.hash);
  out.append(further);

  std::size_t offset = out.size() + (blocks.size() * ClewIndexEntrySize);
  for (const Block &block : blocks) {
    out.u32(block.start - base);
    out.u32(offset);
    offset += block.operations.size();
  }
  for (const Block &block : blocks)
    out.append(block.operations);
  while (out.size() % 4 != 0)
    out.u8(ClewOpUnknown);

  const Bytes body = out.take();
  ByteWriter whole({}, body);
  whole.u32(identityHash(body));
  whole.u32(body.size() + ClewTrailerSize);
  return whole.take();
}

llvm::Expected<Bytes> writeTable(const Module &files) {
  const ImageFile &image = files.image();
  auto outline = ElfFile::read(image.file->getBuffer(), ElfFile::Parts::Segments);
  if (!outline)
    return outline.takeError();
  const AddressRange extent = outline->extent();
  if (extent.end <= extent.start || !llvm::isUInt<32>(extent.size()))
    return makeError("a table needs loadable segments that span less than 4 GiB");

  PlanTable recovered;
  if (llvm::Error error = recoverForTable(image).moveInto(recovered))
    return error;
  PlanTable compiler;
  if (llvm::Error error = files.compilerPlans().moveInto(compiler))
    return error;
  std::vector<TableRow> rows = chooseRows(image, recovered, compiler);
  std::erase_if(rows, [&](const TableRow &row) { return !extent.contains(row.start); });
  rows.push_back({extent.end, nullptr});
  return encodeTable(image.architecture,
                     {outline->machine, image.isBigEndian, extent, identify(image, *outline)},
                     rows);
}

} // namespace clew
