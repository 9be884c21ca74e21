// The headers of a PE file, for editing in a copy of its bytes.
#pragma once

#include <llvm/Object/COFF.h>

namespace clew {

struct PeHeaders {
  /// Nothing if they do not fit in `bytes`. The result points into them.
  static std::optional<PeHeaders> of(llvm::MutableArrayRef<std::uint8_t> bytes) {
    using namespace llvm::object;
    if (bytes.size() < sizeof(dos_header))
      return std::nullopt;
    auto *stub = reinterpret_cast<dos_header *>(bytes.data());
    const std::uint64_t start =
        std::uint64_t{stub->AddressOfNewExeHeader} + sizeof llvm::COFF::PEMagic;
    if (start + sizeof(coff_file_header) + sizeof(pe32plus_header) > bytes.size())
      return std::nullopt;
    auto *file = reinterpret_cast<coff_file_header *>(&bytes[start]);
    const std::uint64_t table = start + sizeof *file + file->SizeOfOptionalHeader;
    const std::uint64_t end = table + file->NumberOfSections * sizeof(coff_section);
    if (end > bytes.size())
      return std::nullopt;
    return PeHeaders{
        stub,
        file,
        {reinterpret_cast<coff_section *>(bytes.data() + table), file->NumberOfSections},
        bytes.take_front(end).drop_front(stub->AddressOfNewExeHeader)};
  }

  llvm::object::dos_header *stub;
  llvm::object::coff_file_header *file;
  llvm::MutableArrayRef<llvm::object::coff_section> sections;
  /// From the signature to the end of the section table.
  llvm::ArrayRef<std::uint8_t> all;
};

} // namespace clew
