#include "disasm/formats/pe/pe_file.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/COFF.h>
#include <llvm/Support/DataExtractor.h>

namespace clew {
namespace {

using namespace llvm::object;

constexpr std::size_t idSize = 20;
constexpr std::size_t maxNameLength = 4096;

llvm::StringRef terminated(llvm::StringRef text) {
  return text.take_front(maxNameLength).split('\0').first;
}

} // namespace

CodeViewRecord CodeViewRecord::read(llvm::ArrayRef<std::uint8_t> bytes) {
  llvm::StringRef record = llvm::toStringRef(bytes);
  if (!record.consume_front("RSDS") || record.size() < idSize)
    return {};
  return {llvm::arrayRefFromStringRef(record.take_front(idSize)).vec(),
          terminated(record.drop_front(idSize)).str()};
}

std::string CodeViewRecord::storeKey() const {
  std::vector<std::uint8_t> guid = inTextOrder(id);
  guid.resize(idSize);
  const std::uint32_t age = llvm::support::endian::read32be(&guid[idSize - sizeof age]);
  return llvm::toHex(llvm::ArrayRef(guid).drop_back(sizeof age)) + llvm::utohexstr(age);
}

std::string storeKeyOf(std::uint32_t timestamp, std::uint32_t size) {
  return llvm::utohexstr(timestamp, false, 8) + llvm::utohexstr(size, true);
}

std::vector<std::uint8_t> inTextOrder(std::vector<std::uint8_t> id) {
  for (const auto &[first, last] : {std::pair{0, 4}, {4, 6}, {6, 8}, {16, 20}})
    if (last <= std::ssize(id))
      std::reverse(id.begin() + first, id.begin() + last);
  return id;
}

std::string undecorated(llvm::StringRef name, unsigned pointerSize) {
  const bool isDecorated = pointerSize == 4 && (name.consume_front("_") || name.consume_front("@"));
  // GCC's suffixes, such as `.cold`, come after the count of bytes.
  const auto [stem, rest] = name.split('@');
  return isDecorated ? (stem + rest.drop_while(llvm::isDigit)).str() : name.str();
}

std::optional<PeFile> PeFile::of(const ObjectFile *object) {
  const auto *coff = llvm::dyn_cast_if_present<COFFObjectFile>(object);
  if (!coff || (!coff->getPE32Header() && !coff->getPE32PlusHeader()))
    return std::nullopt;
  return PeFile(*coff);
}

PeFile::PeFile(const COFFObjectFile &coff)
    : object(coff), base(coff.getImageBase()), timestamp(coff.getTimeDateStamp()) {
  const auto readHeader = [&](const auto *header) {
    if (header) {
      size = header->SizeOfImage;
      entryPoint = header->AddressOfEntryPoint;
    }
  };
  readHeader(coff.getPE32Header());
  readHeader(coff.getPE32PlusHeader());
  for (const SectionRef &each : coff.sections()) {
    const coff_section &header = *coff.getCOFFSection(each);
    const Address start = base + header.VirtualAddress;
    // Some old linkers leave the virtual size zero.
    const std::uint32_t length =
        header.VirtualSize != 0 ? header.VirtualSize : header.SizeOfRawData;
    const std::uint32_t stored =
        header.PointerToRawData == 0 ? 0 : std::min<std::uint32_t>(length, header.SizeOfRawData);
    const llvm::StringRef bytes = coff.getData().substr(header.PointerToRawData, stored);
    sections.push_back({llvm::expectedToOptional(each.getName()).value_or("").str(),
                        {start, start + length},
                        llvm::arrayRefFromStringRef(bytes),
                        header.Characteristics,
                        bytes.size() < stored});
  }
}

llvm::ArrayRef<std::uint8_t> PeFile::bytesFrom(Address relative) const {
  for (const PeSection &section : sections)
    if (const Address offset = base + relative - section.range.start; offset < section.bytes.size())
      return section.bytes.drop_front(offset);
  return {};
}

std::uint64_t PeFile::integer(Address relative, unsigned width) const {
  std::uint64_t offset = 0;
  return llvm::DataExtractor(bytesFrom(relative), true, 0).getUnsigned(&offset, width);
}

llvm::StringRef PeFile::string(Address relative) const {
  return terminated(llvm::toStringRef(bytesFrom(relative)));
}

AddressRange PeFile::directory(llvm::COFF::DataDirectoryIndex index) const {
  const data_directory *entry = object.getDataDirectory(index);
  if (!entry || entry->RelativeVirtualAddress == 0)
    return {};
  const Address start = entry->RelativeVirtualAddress;
  return {start, start + bytesFrom(start).take_front(entry->Size).size()};
}

CodeViewRecord PeFile::codeView() const {
  const AddressRange table = directory(llvm::COFF::DEBUG_DIRECTORY);
  for (Address at = table.start; at < table.end; at += sizeof(debug_directory))
    if (integer(at + offsetof(debug_directory, Type)) == llvm::COFF::IMAGE_DEBUG_TYPE_CODEVIEW)
      return CodeViewRecord::read(
          bytesFrom(integer(at + offsetof(debug_directory, AddressOfRawData)))
              .take_front(integer(at + offsetof(debug_directory, SizeOfData))));
  return {};
}

} // namespace clew
