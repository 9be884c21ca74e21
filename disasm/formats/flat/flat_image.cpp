#include "disasm/formats/flat/flat_image.h"

#include "disasm/support/text.h"

namespace clew {
namespace {

using namespace llvm::ELF;

/// Keeps the sections well below the indices that ELF reserves.
constexpr std::size_t maxPieces = 4096;

} // namespace

llvm::Expected<Bytes> wrapInElf(const FlatImage &image, const NamedCpu &cpu) {
  if (image.size() > maxPieces)
    return makeError("it is in more than " + llvm::Twine(maxPieces) + " pieces");
  const unsigned word = cpu.architecture->pointerSize;
  const Address highest = llvm::maxUIntN(std::uint64_t{8} * word);
  ElfFile file{.encoding = {word, cpu.isBigEndian},
               .type = ET_EXEC,
               .machine = cpu.architecture->elfMachine,
               .flags = cpu.flags,
               .entry = highest - 1};
  file.sections.emplace_back();
  for (const auto &[start, bytes] : image) {
    if (start > highest || bytes.size() > highest - start)
      return makeError("at " + hex(start) + " it does not fit in the CPU's address space");
    const std::size_t index = file.sections.size();
    ElfSection &section = file.sections.emplace_back(ElfSection::holding(
        index == 1 ? ".text" : ".text" + std::to_string(index), SHT_PROGBITS, bytes));
    section.address = start;
    section.flags = SHF_ALLOC | SHF_EXECINSTR;
  }
  if (!cpu.attributes.empty())
    file.sections.push_back(ElfSection::holding(".ARM.attributes", SHT_ARM_ATTRIBUTES,
                                                {cpu.attributes.begin(), cpu.attributes.end()}));
  return file.write();
}

llvm::Expected<Bytes> withContents(const Bytes &companion, const ElfFile &module) {
  auto file = ElfFile::read(llvm::toStringRef(companion));
  if (!file)
    return file.takeError();
  // These are written anew.
  std::erase_if(file->sections, [](const ElfSection &section) {
    return section.type == SHT_SYMTAB || section.type == SHT_STRTAB;
  });
  for (ElfSection &section : file->sections)
    if (const ElfSection *original =
            section.isLoaded() ? module.findSection(section.name) : nullptr)
      section = *original;
  return file->write();
}

} // namespace clew
