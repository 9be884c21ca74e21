// An ELF file as plain values, the same for every class and byte order. It serves for a program,
// for a core, for the first page of a library that a core holds, and for the files that Clew
// writes.
#pragma once

#include "disasm/support/address.h"
#include "disasm/support/byte_writer.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Allocator.h>
#include <llvm/Support/DataExtractor.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBuffer.h>

#include <map>
#include <memory>

namespace clew {

struct ElfSection {
  std::string name;
  std::uint32_t type = llvm::ELF::SHT_NULL;
  std::uint64_t flags = 0;
  Address address = 0;
  std::uint64_t size = 0;
  std::uint64_t alignment = 1;
  std::uint32_t link = 0;
  std::uint32_t info = 0;
  std::uint64_t entrySize = 0;
  /// As stored, so perhaps compressed. It points into the file that was read, or into `storage`.
  llvm::ArrayRef<std::uint8_t> contents;
  std::shared_ptr<const Bytes> storage;
  /// Only for withSectionTable.
  std::uint64_t fileOffset = 0;

  static ElfSection holding(llvm::StringRef name, std::uint32_t type, Bytes contents);

  AddressRange range() const { return {address, address + size}; }
  bool isLoaded() const { return (flags & llvm::ELF::SHF_ALLOC) != 0; }
  bool isCode() const { return isLoaded() && (flags & llvm::ELF::SHF_EXECINSTR) != 0; }
};

struct ElfSegment {
  std::uint32_t type = 0;
  std::uint32_t flags = 0;
  Address address = 0;
  std::uint64_t size = 0;
  std::uint64_t alignment = 0;
  std::uint64_t fileOffset = 0;
  std::uint64_t fileSize = 0;
  /// As much of its contents as is there, which may be less than `fileSize`.
  llvm::StringRef bytes;

  AddressRange range() const { return {address, address + size}; }
  bool isCode() const { return (flags & llvm::ELF::PF_X) != 0; }
  bool isWritable() const { return (flags & llvm::ELF::PF_W) != 0; }
};

struct ElfNote {
  llvm::StringRef owner;
  std::uint32_t type = 0;
  llvm::StringRef contents;
};

/// One that the loader applies.
struct ElfRelocation {
  Address address = 0;
  /// Such as "R_X86_64_RELATIVE".
  llvm::StringRef type;
  /// Counted from one, so zero is none.
  std::uint32_t symbol = 0;
  /// Otherwise it is the word at `address`.
  std::optional<Address> addend;
};

struct ElfSymbol {
  /// It does not own this, since a large library has 50,000.
  llvm::StringRef name;
  /// With its mode bit, if it has one.
  Address value = 0;
  std::uint64_t size = 0;
  std::uint8_t type = llvm::ELF::STT_NOTYPE;
  std::uint8_t binding = llvm::ELF::STB_LOCAL;
  std::uint8_t other = 0;
  std::uint16_t section = llvm::ELF::SHN_UNDEF;

  bool isInSection() const {
    return section != llvm::ELF::SHN_UNDEF && section < llvm::ELF::SHN_LORESERVE;
  }
  /// Such as `$t`, `$d.1` or `$xrv32i`, which tells what kind of bytes follow.
  bool isMappingSymbol() const {
    return name.size() >= 2 && name[0] == '$' && llvm::StringRef("atdx").contains(name[1]) &&
           (name.size() == 2 || name[2] == '.' || name.starts_with("$xrv"));
  }
  bool isFunction() const {
    return isInSection() && (type == llvm::ELF::STT_FUNC || type == llvm::ELF::STT_GNU_IFUNC);
  }
};

struct ElfFile {
  /// How much is read. Each includes those before it. Segments may be cut short, but nothing else.
  enum class Parts : std::uint8_t { Segments, Sections, Symbols, Imports, Relocations };

  /// The result points into `bytes`.
  static llvm::Expected<ElfFile> read(llvm::StringRef bytes, Parts parts = Parts::Symbols);
  /// Reads the segments. The result owns the file, which is mapped: a core may exceed memory.
  static llvm::Expected<ElfFile> open(llvm::StringRef path);
  /// Segments get no contents. The symbol and string tables are added after `sections`.
  Bytes write() const;
  /// A copy of the bytes that this was read from, with headers for `sections` appended.
  Bytes withSectionTable(llvm::StringRef original) const;

  const ElfSegment *findSegment(std::uint32_t segmentType) const;
  /// From the address of the file's first byte to the end of its last loaded segment.
  AddressRange extent() const;
  std::vector<std::uint8_t> buildId() const;
  bool isForSameCpu(const ElfFile &other) const;
  llvm::DataExtractor extractor(llvm::StringRef bytes) const {
    return {bytes, !encoding.isBigEndian, static_cast<std::uint8_t>(encoding.pointerSize)};
  }
  /// The value of each tag in a dynamic segment.
  std::map<std::uint64_t, std::uint64_t> dynamicTags() const;
  /// The string of each entry with that tag, such as DT_NEEDED. Needs the sections.
  std::vector<llvm::StringRef> dynamicStrings(std::uint64_t wanted) const;
  llvm::StringRef nameOfRelocation(std::uint32_t relocationType) const;

  const ElfSection *findSection(llvm::StringRef name) const;
  /// Empty if there is no such section.
  llvm::Expected<Bytes> uncompressed(llvm::StringRef name) const;
  /// Adds a section of data that is not loaded, in place of any with the same name.
  void setSection(llvm::StringRef name, Bytes contents);

  Encoding encoding;
  std::uint8_t osAbi = 0;
  std::uint16_t type = 0;
  std::uint16_t machine = 0;
  std::uint32_t flags = 0;
  Address entry = 0;
  std::vector<ElfSegment> segments;
  /// By index, so the null section is first.
  std::vector<ElfSection> sections;
  /// These two leave out the null symbol. Only the first is written.
  std::vector<ElfSymbol> symbols;
  std::vector<ElfSymbol> dynamicSymbols;
  std::vector<ElfNote> notes;
  std::vector<ElfRelocation> relocations;
  /// With Parts::Imports, those that only add the load bias are left out if there are many.
  bool lacksRelativeRelocations = false;
  /// Where the program headers end in the file.
  std::uint64_t endOfHeaders = 0;
  std::shared_ptr<llvm::MemoryBuffer> file;
  /// For the names of symbols that were made up, if they have no other home.
  std::shared_ptr<llvm::BumpPtrAllocator> names;
};

} // namespace clew
