// An ELF file as plain values, the same for every class and byte order, to copy from and write.
#pragma once

#include "disasm/address.h"
#include "unwinders/output/byte_writer.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Error.h>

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
};

struct ElfSymbol {
  std::string name;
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
  bool isFunction() const {
    return isInSection() && (type == llvm::ELF::STT_FUNC || type == llvm::ELF::STT_GNU_IFUNC);
  }
};

struct ElfFile {
  /// The result points into `file`.
  static llvm::Expected<ElfFile> read(llvm::StringRef file, bool withSymbols = true);
  /// Segments get no contents. The symbol and string tables are added after `sections`.
  Bytes write() const;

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
};

} // namespace clew
