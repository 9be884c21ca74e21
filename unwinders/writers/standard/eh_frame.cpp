#include "unwinders/writers/standard/eh_frame.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/DebugInfo/DWARF/DWARFDebugFrame.h>

#include <map>

namespace clew {
namespace {

using namespace llvm::dwarf;

/// So that nothing needs a relocation.
constexpr std::uint8_t relativeWord = DW_EH_PE_pcrel | DW_EH_PE_sdata4;

struct CommonPart {
  /// Those that take no data, such as "S".
  std::string letters;
  std::uint64_t codeAlignment = 1;
  std::int64_t dataAlignment = 0;
  std::uint64_t returnColumn = 0;
  Bytes instructions;
  std::optional<Address> personality;
  bool isPersonalityIndirect = false;
  bool hasLanguageData = false;

  auto operator<=>(const CommonPart &) const = default;
};

class EhFrameWriter {
public:
  EhFrameWriter(const CodeFormat &format, Address start)
      : format(format), start(start), out({format.architecture.pointerSize, format.isBigEndian}) {}

  /// Returns the addresses of its code, as an unwinder has them, and of the FDE.
  std::pair<Address, Address> add(const RuntimeFrame &frame) {
    CommonPart common;
    Bytes instructions;
    if (frame.own) {
      const CIE &cie = *frame.own->cie->parsed;
      common = {cie.getAugmentationString().str(),
                cie.getCodeAlignmentFactor(),
                cie.getDataAlignmentFactor(),
                cie.getReturnAddressRegister(),
                llvm::arrayRefFromStringRef(frame.own->cie->instructions).vec(),
                cie.getPersonalityAddress(),
                (cie.getPersonalityEncoding().value_or(0) & DW_EH_PE_indirect) != 0,
                frame.own->languageData() != 0};
      std::erase_if(common.letters,
                    [](char letter) { return !llvm::StringRef("SBG").contains(letter); });
      instructions = llvm::arrayRefFromStringRef(frame.own->instructions()).vec();
    }
    if (!frame.frame.steps.empty()) {
      RuntimeFde fde = encodeForRuntime(format.architecture, format.isBigEndian, frame.frame);
      common = {fde.isSignalFrame ? "S" : "",
                1,
                fde.dataAlignment,
                fde.returnColumn,
                std::move(fde.initial),
                common.personality,
                common.isPersonalityIndirect,
                common.hasLanguageData};
      instructions = std::move(fde.instructions);
    }
    const std::size_t cie = cieFor(common);
    const std::size_t record = out.beginRecord();
    out.u32(out.size() - cie);
    // Only on MIPS does an unwinder leave the mode bit in the address that it looks up.
    const bool hasModeBit = frame.own ? frame.own->hasModeBit
                                      : frame.mode == Mode::Compressed &&
                                            format.architecture.elfMachine == llvm::ELF::EM_MIPS;
    const Address code = frame.frame.range.start + Address{hasModeBit};
    writeRelative(code);
    out.u32(frame.frame.range.size());
    out.u8(common.hasLanguageData ? 4 : 0);
    if (common.hasLanguageData)
      writeRelative(frame.own->languageData());
    out.append(instructions);
    finish(record);
    return {code, start + record};
  }

  Bytes take() {
    out.u32(0);
    return out.take();
  }

private:
  std::size_t cieFor(const CommonPart &common) {
    const auto [known, isNew] = cies.try_emplace(common, out.size());
    if (!isNew)
      return known->second;
    const std::size_t record = out.beginRecord();
    out.u32(0);
    out.u8(1);
    out.string(std::string("z") + (common.personality ? "P" : "") +
               (common.hasLanguageData ? "L" : "") + "R" + common.letters);
    out.uleb(common.codeAlignment);
    out.sleb(common.dataAlignment);
    out.u8(common.returnColumn);
    out.u8(1 + (common.personality ? 5 : 0) + (common.hasLanguageData ? 1 : 0));
    if (common.personality) {
      out.u8(relativeWord | (common.isPersonalityIndirect ? DW_EH_PE_indirect : 0));
      writeRelative(*common.personality);
    }
    if (common.hasLanguageData)
      out.u8(relativeWord);
    out.u8(relativeWord);
    out.append(common.instructions);
    finish(record);
    return record;
  }

  void writeRelative(Address target) { out.u32(target - (start + out.size())); }
  void finish(std::size_t record) {
    out.padTo(4);
    out.endRecord(record);
  }

  const CodeFormat &format;
  const Address start;
  ByteWriter out;
  std::map<CommonPart, std::size_t> cies;
};

} // namespace

EhFrame writeEhFrame(const CodeFormat &format, llvm::ArrayRef<RuntimeFrame> frames, Address start) {
  const Address entries = start + 12 + (8 * frames.size()) + standardTablesMark.size();
  EhFrameWriter writer(format, entries);
  ByteWriter index({.isBigEndian = format.isBigEndian});
  index.append({1, relativeWord, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4});
  index.u32(entries - (start + index.size()));
  index.u32(frames.size());
  for (const RuntimeFrame &frame : frames) {
    const auto [code, fde] = writer.add(frame);
    index.u32(code - start);
    index.u32(fde - start);
  }
  index.append(llvm::arrayRefFromStringRef(standardTablesMark));
  return {index.take(), writer.take()};
}

} // namespace clew
