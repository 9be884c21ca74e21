#include "disasm/image/elf_reader.h"

#include "disasm/image/elf_dynamic.h"
#include "disasm/image/elf_sections.h"
#include "disasm/image/excerpt.h"
#include "disasm/microcontroller.h"
#include "disasm/text.h"

#include <llvm/Object/BuildID.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/ARMAttributeParser.h>
#include <llvm/Support/ARMBuildAttributes.h>
#include <llvm/Support/DataExtractor.h>

namespace clew {
namespace {

using namespace llvm::ELF;
using llvm::object::ELFFile;

/// A file that has lost its attributes shows it by starting with a vector table.
bool isProfileM(const llvm::object::ELF32LEObjectFile &object) {
  const llvm::object::ELF32LEFile &elf = object.getELFFile();
  for (const llvm::object::ELFSectionRef section : object.sections()) {
    if (section.getType() != SHT_ARM_ATTRIBUTES)
      continue;
    const llvm::StringRef bytes = llvm::expectedToOptional(section.getContents()).value_or("");
    llvm::ARMAttributeParser attributes;
    if (!llvm::errorToBool(
            attributes.parse(llvm::arrayRefFromStringRef(bytes), llvm::endianness::little)) &&
        attributes.getAttributeValue(llvm::ARMBuildAttrs::CPU_arch))
      return attributes.getAttributeValue(llvm::ARMBuildAttrs::CPU_arch_profile) ==
             llvm::ARMBuildAttrs::MicroControllerProfile;
  }
  const std::uint32_t entry = elf.getHeader().e_entry;
  const auto segments = llvm::expectedToOptional(elf.program_headers());
  return segments && entry % 2 == 1 && llvm::any_of(*segments, [&](const auto &segment) {
           const auto bytes = llvm::expectedToOptional(elf.getSegmentContents(segment));
           return segment.p_type == PT_LOAD && bytes && bytes->size() >= 8 &&
                  llvm::support::endian::read32le(bytes->data() + 4) == entry;
         });
}

/// LLVM's own triple for a file leaves out byte order on ARM and the ABI on MIPS.
template <class Elf> llvm::Triple tripleOf(const llvm::object::ELFObjectFile<Elf> &object) {
  const auto &header = object.getELFFile().getHeader();
  llvm::Triple triple;
  triple.setArch(object.getArch());
  if (header.e_machine == EM_ARM && !object.isLittleEndian())
    triple.setArch(llvm::Triple::armeb);
  if (isFirmware(object))
    triple.setArchName("thumbv7m");
  if (header.e_machine == EM_X86_64 && !Elf::Is64Bits)
    triple.setEnvironment(llvm::Triple::GNUX32);
  if (header.e_machine == EM_MIPS && (header.e_flags & EF_MIPS_ARCH) >= EF_MIPS_ARCH_32R6)
    triple.setArch(triple.getArch(), llvm::Triple::MipsSubArch_r6);
  if (header.e_machine == EM_MIPS && (header.e_flags & EF_MIPS_ABI2) != 0)
    triple.setEnvironment(llvm::Triple::GNUABIN32);
  return triple;
}

template <class Elf> class ElfReader {
public:
  ElfReader(const ELFFile<Elf> &elf, Image &image) : elf(elf), image(image) {}

  llvm::Error read();

private:
  using Section = typename Elf::Shdr;

  llvm::Error readRegion(const Section &section);
  llvm::Error readSymbols(const Section &table);
  void readInitialisers(const Section &section);
  void readGlobalPointer(const Section &section);
  void addLoaderCallee(Address pointer) {
    const CodeAddress callee = image.architecture.codeAddress(pointer);
    if (image.isCode(callee.address))
      image.loaderCallees.push_back(callee);
  }

  const ELFFile<Elf> &elf;
  Image &image;
  AddressRange loaderWritten;
};

template <class Elf> llvm::Error ElfReader<Elf>::read() {
  auto sections = elf.sections();
  if (!sections)
    return sections.takeError();
  auto segments = elf.program_headers();
  if (!segments)
    return segments.takeError();
  bool hasInterpreter = false;
  for (const auto &segment : *segments) {
    if (segment.p_type == PT_GNU_RELRO)
      loaderWritten = {segment.p_vaddr, segment.p_vaddr + segment.p_memsz};
    hasInterpreter |= segment.p_type == PT_INTERP;
  }

  for (const Section &section : *sections)
    if (llvm::Error failure = readRegion(section))
      return failure;
  std::ranges::stable_sort(image.regions, {}, &Region::start);
  // Overlays share addresses; only the first can be analysed.
  const auto overlaps = [](const Region &a, const Region &b) { return b.start < a.range().end; };
  image.regions.erase(std::unique(image.regions.begin(), image.regions.end(), overlaps),
                      image.regions.end());
  if (std::ranges::none_of(image.regions, &Region::isCode))
    return makeError("it holds no code; is it a separate debug file?");

  image.processorFlags = elf.getHeader().e_flags;
  image.isPositionIndependent = elf.getHeader().e_type == ET_DYN;
  for (const Section &section : *sections) {
    readGlobalPointer(section);
    if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
      if (llvm::Error failure = readSymbols(section))
        return failure;
  }
  std::ranges::stable_sort(image.symbols, [](const Symbol &left, const Symbol &right) {
    const auto rank = [](const Symbol &symbol) {
      const llvm::StringRef name = symbol.name;
      return std::pair(symbol.size == 0, name.size() - name.ltrim('_').size());
    };
    return left.start.address == right.start.address ? rank(left) < rank(right)
                                                     : left.start.address < right.start.address;
  });
  if (llvm::Error failure = readPointerSlots(elf, image))
    return failure;

  for (const Section &section : *sections)
    readInitialisers(section);
  for (const auto &entry :
       llvm::expectedToOptional(elf.dynamicEntries()).value_or(typename Elf::DynRange()))
    if (entry.getTag() == DT_INIT || entry.getTag() == DT_FINI)
      addLoaderCallee(entry.getPtr());
  for (const auto &[address, slot] : image.pointerSlots)
    if (slot.isIndirect && slot.target)
      addLoaderCallee(*slot.target);

  // Old linkers give every library an entry point, at whatever function comes first.
  const CodeAddress entry = image.architecture.codeAddress(elf.getHeader().e_entry);
  const bool isDefault = image.isPositionIndependent && !hasInterpreter &&
                         image.isCode(entry.address) &&
                         image.regionAt(entry.address)->start == entry.address;
  if (image.isCode(entry.address) && !isDefault)
    image.entryPoint = entry;
  readAsFirmware(image);
  return llvm::Error::success();
}

template <class Elf> llvm::Error ElfReader<Elf>::readRegion(const Section &section) {
  if ((section.sh_flags & SHF_ALLOC) == 0 || section.sh_type == SHT_NOBITS || section.sh_size == 0)
    return llvm::Error::success();
  auto name = elf.getSectionName(section);
  if (!name)
    return name.takeError();
  auto bytes = elf.getSectionContents(section);
  if (!bytes)
    return bytes.takeError();
  if (section.sh_addr + section.sh_size < section.sh_addr)
    return makeError("section " + printable(*name) + " wraps round the address space");
  const bool isCode = (section.sh_flags & SHF_EXECINSTR) != 0;
  const bool isTable = name->starts_with(".eh_frame") || name->starts_with(".ARM.ex") ||
                       *name == ".gcc_except_table";
  image.regions.push_back({
      .name = name->str(),
      .start = section.sh_addr,
      .bytes = *bytes,
      .isCode = isCode,
      .isConstant = (section.sh_flags & SHF_WRITE) == 0 ||
                    loaderWritten.contains(section.sh_addr) || *name == ".got" ||
                    *name == ".data.rel.ro",
      .isData = !isCode && !isTable && section.sh_type == SHT_PROGBITS,
  });
  return llvm::Error::success();
}

template <class Elf> llvm::Error ElfReader<Elf>::readSymbols(const Section &table) {
  auto symbols = elf.symbols(&table);
  if (!symbols)
    return symbols.takeError();
  auto strings = elf.getStringTableForSymtab(table);
  if (!strings)
    return strings.takeError();
  for (const auto &symbol : *symbols) {
    // Hand-written assembly often leaves out the type, but then the mode is not told either.
    const bool isUntyped = symbol.getType() == STT_NOTYPE && symbol.isExternal() &&
                           symbol.st_size != 0 && !image.architecture.hasModeBit;
    if (symbol.isUndefined() ||
        (symbol.getType() != STT_FUNC && symbol.getType() != STT_GNU_IFUNC && !isUntyped))
      continue;
    auto name = symbol.getName(*strings);
    if (!name)
      return name.takeError();
    CodeAddress start = image.architecture.codeAddress(symbol.st_value);
    if (elf.getHeader().e_machine == EM_MIPS && (symbol.st_other & STO_MIPS_MICROMIPS) != 0)
      start.mode = Mode::Compressed;
    if (image.isCode(start.address) && !name->empty() && !isLabelInsideFunction(*name))
      image.symbols.push_back({name->str(), start, symbol.st_size});
  }
  return llvm::Error::success();
}

template <class Elf> void ElfReader<Elf>::readInitialisers(const Section &section) {
  const Region *region = image.regionAt(section.sh_addr);
  if (!region || region->start != section.sh_addr || (section.sh_flags & SHF_ALLOC) == 0)
    return;
  if (region->name == ".init" || region->name == ".fini")
    addLoaderCallee(region->start);
  if (section.sh_type != SHT_INIT_ARRAY && section.sh_type != SHT_FINI_ARRAY &&
      section.sh_type != SHT_PREINIT_ARRAY)
    return;
  for (Address at = region->start; at < region->range().end; at += image.architecture.pointerSize)
    addLoaderCallee(image.readPointer(at).value_or(0));
}

template <class Elf> void ElfReader<Elf>::readGlobalPointer(const Section &section) {
  const auto name = llvm::expectedToOptional(elf.getSectionName(section));
  if (elf.getHeader().e_machine == EM_MIPS) {
    // The MIPS ABI centres it, so that signed 16-bit offsets reach the whole table.
    if (name == ".got")
      image.globalPointer = section.sh_addr + 0x7ff0;
  } else if (name == ".got.plt" || (name == ".got" && !image.globalPointer)) {
    image.globalPointer = section.sh_addr;
  }
}

template <class Elf>
llvm::Expected<std::unique_ptr<Image>> readAs(const llvm::object::ELFObjectFile<Elf> &object) {
  const llvm::Triple triple = tripleOf(object);
  const Architecture *architecture = findArchitecture(triple);
  if (!architecture || architecture->pointerSize != object.getBytesInAddress()) {
    const unsigned machine = object.getELFFile().getHeader().e_machine;
    std::string name = triple.getArchName().str() + " " + triple.getEnvironmentName().str();
    if (triple.getArch() == llvm::Triple::UnknownArch)
      name = convertEMachineToArchName(machine);
    if (name == "None")
      name = "ELF machine " + hex(machine);
    return makeError("unsupported CPU or ABI: " + llvm::StringRef(name).rtrim());
  }
  if (object.section_begin() == object.section_end()) {
    auto rebuilt = rebuildSections(object.getELFFile(), *architecture);
    if (!rebuilt)
      return rebuilt.takeError();
    auto image = readElf(std::move(*rebuilt));
    if (image)
      (*image)->hasRebuiltSections = true;
    return image;
  }
  // LLVM reads this segment without checking its size.
  const std::uint64_t size = object.getData().size();
  for (const auto &segment : llvm::expectedToOptional(object.getELFFile().program_headers())
                                 .value_or(typename Elf::PhdrRange()))
    if (segment.p_type == PT_DYNAMIC &&
        segment.p_filesz > size - std::min<std::uint64_t>(size, segment.p_offset))
      return makeError("truncated or damaged ELF file: its dynamic segment runs past its end");
  auto image = std::make_unique<Image>(*architecture, !object.isLittleEndian());
  if (llvm::Error failure = ElfReader<Elf>(object.getELFFile(), *image).read())
    return failure;
  const llvm::object::BuildIDRef buildId = llvm::object::getBuildID(&object);
  image->buildId.assign(buildId.begin(), buildId.end());
  return image;
}

llvm::Expected<std::unique_ptr<Image>> readAny(const llvm::object::ObjectFile &object) {
  if (const auto *elf = llvm::dyn_cast<llvm::object::ELF64LEObjectFile>(&object))
    return readAs(*elf);
  if (const auto *elf = llvm::dyn_cast<llvm::object::ELF32LEObjectFile>(&object))
    return readAs(*elf);
  if (const auto *elf = llvm::dyn_cast<llvm::object::ELF32BEObjectFile>(&object))
    return readAs(*elf);
  return readAs(llvm::cast<llvm::object::ELF64BEObjectFile>(object));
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

bool isFirmware(const llvm::object::ObjectFile &object) {
  const auto *elf = llvm::dyn_cast<llvm::object::ELF32LEObjectFile>(&object);
  return elf && elf->getELFFile().getHeader().e_machine == EM_ARM && isProfileM(*elf);
}

const Architecture *architectureIfFirmware(llvm::StringRef path) {
  const Excerpt file(path);
  if (!file.object() || !isFirmware(*file.object()))
    return nullptr;
  return findArchitecture(tripleOf(*llvm::cast<llvm::object::ELF32LEObjectFile>(file.object())));
}

llvm::Expected<std::unique_ptr<Image>> readElf(std::unique_ptr<llvm::MemoryBuffer> file) {
  forgetMissingSections(file);
  auto object = llvm::object::ObjectFile::createELFObjectFile(file->getMemBufferRef());
  if (!object)
    return makeError("truncated or damaged ELF file: " + llvm::toString(object.takeError()));
  auto image = readAny(**object);
  if (image && !(*image)->hasRebuiltSections) {
    (*image)->file = std::move(file);
    (*image)->object = std::move(*object);
  }
  return image;
}

} // namespace clew
