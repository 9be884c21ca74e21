#include "disasm/formats/elf/elf_reader.h"

#include "disasm/cpus/registry.h"
#include "disasm/formats/elf/elf_dynamic.h"
#include "disasm/formats/elf/elf_sections.h"
#include "disasm/formats/flat/firmware.h"
#include "disasm/support/text.h"

#include <llvm/Object/BuildID.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/ARMAttributeParser.h>
#include <llvm/Support/ARMBuildAttributes.h>
#include <llvm/Support/DataExtractor.h>

namespace clew {
namespace {

using namespace llvm::ELF;
using llvm::object::ObjectFile;

/// The stack pointer, and then the Thumb addresses of the handlers for a reset, an NMI and a fault.
/// Keil's and IAR's entry point is not the first of those, but the C library's.
bool startsWithVectors(const ElfSegment &segment, const ElfFile &elf) {
  const auto word = [&](std::size_t index) -> Address {
    const llvm::StringRef bytes = segment.bytes.substr(4 * index, 4);
    return bytes.size() == 4 ? llvm::support::endian::read32le(bytes.data()) : 0;
  };
  const auto isHandler = [&](std::size_t index) {
    return word(index) % 2 == 1 && llvm::any_of(elf.segments, [&](const ElfSegment &each) {
             return each.type == PT_LOAD && each.range().contains(word(index));
           });
  };
  return segment.type == PT_LOAD && isHandler(1) &&
         (word(1) == elf.entry ||
          (word(0) != 0 && word(0) % 4 == 0 && isHandler(2) && isHandler(3)));
}

/// A file whose attributes do not tell shows it by starting with a vector table.
bool isProfileM(const ElfFile &elf) {
  namespace tags = llvm::ARMBuildAttrs;
  if (elf.machine != EM_ARM || elf.encoding.isBigEndian || elf.encoding.pointerSize != 4)
    return false;
  for (const ElfSection &section : elf.sections) {
    llvm::ARMAttributeParser attributes;
    if (section.type != SHT_ARM_ATTRIBUTES ||
        llvm::errorToBool(attributes.parse(section.contents, llvm::endianness::little)))
      continue;
    if (const unsigned profile = attributes.getAttributeValue(tags::CPU_arch_profile).value_or(0))
      return profile == tags::MicroControllerProfile;
    if (llvm::is_contained({tags::v6_M, tags::v6S_M, tags::v7E_M, tags::v8_M_Base, tags::v8_M_Main,
                            tags::v8_1_M_Main},
                           attributes.getAttributeValue(tags::CPU_arch).value_or(0)))
      return true;
  }
  return llvm::any_of(elf.segments,
                      [&](const ElfSegment &segment) { return startsWithVectors(segment, elf); });
}

Region::Role roleOf(const ElfSection &section) {
  const llvm::StringRef name = section.name;
  if (!section.isCode())
    return name == ".got" ? Region::Role::OffsetTable : Region::Role::Ordinary;
  if (name == ".plt")
    return Region::Role::Plt;
  return name.starts_with(".plt") || name == ".iplt" || name.ends_with(".stubs")
             ? Region::Role::Stubs
             : Region::Role::Ordinary;
}

llvm::Error readRegions(const ElfFile &elf, Image &image) {
  const ElfSegment *loaderWritten = elf.findSegment(PT_GNU_RELRO);
  for (const ElfSection &section : elf.sections) {
    const llvm::StringRef name = section.name;
    if (!section.isLoaded() || section.contents.empty())
      continue;
    if (section.range().end < section.address)
      return makeError("section " + printable(name) + " wraps round the address space");
    const bool isTable =
        name.starts_with(".eh_frame") || name.starts_with(".ARM.ex") || name == ".gcc_except_table";
    image.regions.push_back({
        .start = section.address,
        .bytes = section.contents,
        .isCode = section.isCode(),
        .isConstant = (section.flags & SHF_WRITE) == 0 || name == ".got" ||
                      name == ".data.rel.ro" ||
                      (loaderWritten && loaderWritten->range().contains(section.address)),
        .isData = !section.isCode() && !isTable && section.type == SHT_PROGBITS,
        .role = roleOf(section),
    });
  }
  std::ranges::stable_sort(image.regions, {}, &Region::start);
  // Overlays share addresses; only the first can be analysed.
  const auto overlaps = [](const Region &a, const Region &b) { return b.start < a.range().end; };
  image.regions.erase(std::unique(image.regions.begin(), image.regions.end(), overlaps),
                      image.regions.end());
  if (std::ranges::none_of(image.regions, &Region::isCode))
    return makeError("it holds no code; is it a separate debug file?");
  return llvm::Error::success();
}

void readFunctions(const ElfFile &elf, Image &image) {
  // Sorting the symbols themselves would move each name a dozen times.
  std::vector<std::pair<Address, const ElfSymbol *>> sorted;
  for (const ElfSymbol &symbol : llvm::concat<const ElfSymbol>(elf.dynamicSymbols, elf.symbols))
    if (const Address start = image.architecture.codeAddress(symbol.value).address;
        image.isCode(start))
      sorted.emplace_back(start, &symbol);
  std::ranges::stable_sort(sorted, [](const auto &left, const auto &right) {
    const auto rank = [](const ElfSymbol *symbol) {
      const llvm::StringRef name = symbol->name;
      return std::pair(symbol->size == 0, name.size() - name.ltrim('_').size());
    };
    return left.first == right.first ? rank(left.second) < rank(right.second)
                                     : left.first < right.first;
  });
  image.symbols.reserve(sorted.size());
  for (const ElfSymbol *symbol : llvm::make_second_range(sorted))
    if (std::optional<Symbol> function = functionOf(*symbol, image))
      image.symbols.push_back(*function);
}

std::optional<Address> globalPointerOf(const ElfFile &elf) {
  const ElfSection *table = elf.findSection(".got");
  // The MIPS ABI centres it, so that signed 16-bit offsets reach the whole table.
  if (elf.machine == EM_MIPS)
    return table ? std::optional(table->address + 0x7ff0) : std::nullopt;
  if (const ElfSection *lazy = elf.findSection(".got.plt"))
    table = lazy;
  return table ? std::optional(table->address) : std::nullopt;
}

/// Needs the pointer slots.
void readEntries(const ElfFile &elf, Image &image) {
  const auto add = [&](Address pointer) {
    if (const CodeAddress callee = image.architecture.codeAddress(pointer);
        image.isCode(callee.address))
      image.loaderCallees.push_back(callee);
  };
  for (const ElfSection &section : elf.sections) {
    if (!section.isLoaded() || section.contents.empty())
      continue;
    if (section.name == ".init" || section.name == ".fini")
      add(section.address);
    if (llvm::is_contained({SHT_INIT_ARRAY, SHT_FINI_ARRAY, SHT_PREINIT_ARRAY}, section.type))
      for (Address at = section.address; section.range().contains(at);
           at += elf.encoding.pointerSize)
        add(image.readPointer(at).value_or(0));
  }
  for (const auto &[tag, value] : elf.dynamicTags())
    if (tag == DT_INIT || tag == DT_FINI)
      add(value);
  for (const auto &[address, slot] : image.pointerSlots)
    if (slot.isIndirect && slot.target)
      add(*slot.target);

  // Old linkers give every library an entry point, at whatever function comes first.
  const CodeAddress entry = image.architecture.codeAddress(elf.entry);
  if (image.isCode(entry.address) && (!image.isPositionIndependent || elf.findSegment(PT_INTERP) ||
                                      image.regionAt(entry.address)->start != entry.address))
    image.entryPoint = entry;
}

/// Some tools cut the section table off a file, and leave its header pointing past the end.
void forgetMissingSections(std::unique_ptr<llvm::MemoryBuffer> &file) {
  const auto [width, order] = llvm::object::getElfArchType(file->getBuffer());
  const unsigned word = width == ELFCLASS64 ? 8 : 4;
  const std::uint64_t field =
      word == 8 ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff);
  std::uint64_t cursor = field;
  const llvm::DataExtractor header(file->getBuffer(), order == ELFDATA2LSB, word);
  if (header.getAddress(&cursor) < file->getBufferSize() || cursor == field)
    return;
  std::string copy(file->getBuffer());
  copy.replace(field, word, word, '\0');
  file = llvm::MemoryBuffer::getMemBufferCopy(copy);
}

} // namespace

llvm::Expected<const Architecture &> architectureOf(const ElfFile &elf) {
  llvm::Triple triple;
  // LLVM's own triple for a file leaves out byte order on ARM and the ABI on MIPS.
  const Bytes header = ElfFile{elf.encoding, elf.osAbi, elf.type, elf.machine, elf.flags}.write();
  if (const auto object = llvm::expectedToOptional(
          ObjectFile::createELFObjectFile({llvm::toStringRef(header), ""}, /*InitContent=*/false)))
    triple.setArch((*object)->getArch());
  if (elf.machine == EM_ARM && elf.encoding.isBigEndian)
    triple.setArch(llvm::Triple::armeb);
  if (isProfileM(elf))
    triple.setArchName("thumbv7m");
  if (elf.machine == EM_X86_64 && elf.encoding.pointerSize == 4)
    triple.setEnvironment(llvm::Triple::GNUX32);
  if (elf.machine == EM_MIPS && (elf.flags & EF_MIPS_ARCH) >= EF_MIPS_ARCH_32R6)
    triple.setArch(triple.getArch(), llvm::Triple::MipsSubArch_r6);
  if (elf.machine == EM_MIPS && (elf.flags & EF_MIPS_ABI2) != 0)
    triple.setEnvironment(llvm::Triple::GNUABIN32);
  const Architecture *architecture = findArchitecture(triple);
  if (architecture && architecture->pointerSize == elf.encoding.pointerSize)
    return *architecture;
  std::string name = triple.getArchName().str() + " " + triple.getEnvironmentName().str();
  if (triple.getArch() == llvm::Triple::UnknownArch)
    name = convertEMachineToArchName(elf.machine);
  if (name == "None")
    name = "ELF machine " + hex(elf.machine);
  return makeError("unsupported CPU or ABI: " + llvm::StringRef(name).rtrim());
}

bool isFirmware(const ObjectFile &object) {
  const auto elf =
      llvm::expectedToOptional(ElfFile::read(object.getData(), ElfFile::Parts::Sections));
  return elf && isProfileM(*elf);
}

std::optional<CodeFormat> codeFormatOf(llvm::StringRef path) {
  const MappedObject file = mapObject(path);
  const auto elf = llvm::expectedToOptional(
      ElfFile::read(file.getBinary() ? file.getBinary()->getData() : "", ElfFile::Parts::Sections));
  if (!elf)
    return std::nullopt;
  auto architecture = architectureOf(*elf);
  if (llvm::errorToBool(architecture.takeError()))
    return std::nullopt;
  return CodeFormat{*architecture, elf->encoding.isBigEndian, elf->flags};
}

void dropLabelsInsideFunctions(ElfFile &elf) {
  std::erase_if(elf.symbols, [&](const ElfSymbol &symbol) {
    // IAR types each branch label as a function, and so the tails that functions share.
    const bool isIarLabel = elf.machine == EM_ARM && symbol.name.starts_with("??") &&
                            symbol.binding == STB_LOCAL && symbol.size == 0;
    return isIarLabel || symbol.name.starts_with("__jend_") || symbol.name.starts_with("__pend_");
  });
}

std::vector<AddressRange> dataAmongCode(const ElfFile &elf) {
  std::map<Address, const ElfSymbol *> marks;
  for (const ElfSymbol &symbol : elf.symbols)
    if (symbol.isMappingSymbol() && symbol.section < elf.sections.size() &&
        elf.sections[symbol.section].isCode())
      marks[symbol.value] = &symbol;
  std::vector<AddressRange> data;
  for (auto mark = marks.begin(); mark != marks.end(); ++mark)
    if (const auto next = std::next(mark); mark->second->name[1] == 'd')
      data.push_back({mark->first, std::min(next == marks.end() ? ~Address{0} : next->first,
                                            elf.sections[mark->second->section].range().end)});
  return data;
}

std::optional<Symbol> functionOf(const ElfSymbol &symbol, const Image &image) {
  const Architecture &abi = image.architecture;
  // Hand-written assembly often leaves out the type, but then the mode is not told either.
  const bool isUntyped = symbol.type == STT_NOTYPE && symbol.binding != STB_LOCAL &&
                         symbol.size != 0 && !abi.hasModeBit;
  CodeAddress start = abi.codeAddress(symbol.value);
  // MIPS16's mark includes this bit too.
  if (abi.elfMachine == EM_MIPS && (symbol.other & STO_MIPS_MICROMIPS) != 0)
    start.mode = Mode::Compressed;
  if (symbol.section == SHN_UNDEF || symbol.name.empty() || !image.isCode(start.address) ||
      (symbol.type != STT_FUNC && symbol.type != STT_GNU_IFUNC && !isUntyped))
    return std::nullopt;
  return Symbol{symbol.name, start, symbol.size};
}

llvm::Expected<std::unique_ptr<ImageFile>> readElf(std::unique_ptr<llvm::MemoryBuffer> file,
                                                   Access access) {
  forgetMissingSections(file);
  auto object = ObjectFile::createELFObjectFile(file->getMemBufferRef());
  if (!object)
    return makeError("truncated or damaged ELF file: " + llvm::toString(object.takeError()));
  auto elf = ElfFile::read(file->getBuffer(), access == Access::Map ? ElfFile::Parts::Imports
                                                                    : ElfFile::Parts::Relocations);
  auto architecture = elf ? architectureOf(*elf) : elf.takeError();
  if (!architecture)
    return architecture.takeError();
  if (elf->sections.empty()) {
    auto rebuilt = rebuildSections(file->getBuffer(), *elf, *architecture);
    auto image = rebuilt
                     ? readElf(llvm::MemoryBuffer::getMemBufferCopy(llvm::toStringRef(*rebuilt)))
                     : rebuilt.takeError();
    if (image)
      (*image)->hasRebuiltSections = true;
    return image;
  }
  // LLVM's readers take this segment without checking its size.
  for (const ElfSegment &segment : elf->segments)
    if (segment.type == PT_DYNAMIC && segment.bytes.size() != segment.fileSize)
      return makeError("truncated or damaged ELF file: its dynamic segment runs past its end");

  auto image = std::make_unique<ImageFile>(*architecture, elf->encoding.isBigEndian);
  if (llvm::Error failure = readRegions(*elf, *image))
    return failure;
  image->processorFlags = elf->flags;
  image->isPositionIndependent = elf->type == ET_DYN;
  image->globalPointer = globalPointerOf(*elf);
  image->buildId = llvm::object::getBuildID(object->get()).vec();
  dropLabelsInsideFunctions(*elf);
  readFunctions(*elf, *image);
  image->lacksSomePointerSlots = elf->lacksRelativeRelocations;
  readPointerSlots(*elf, *image);
  readEntries(*elf, *image);
  readAsFirmware(*image);
  elf->relocations = {};
  image->elf = std::move(*elf);
  image->file = std::move(file);
  image->object = std::move(*object);
  return image;
}

} // namespace clew
