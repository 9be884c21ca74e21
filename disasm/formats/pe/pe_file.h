// A Windows program or DLL, by the relative addresses that its tables use. LLVM reads the headers;
// its iterators trust the tables, so those are read through the bounded accessors here.
#pragma once

#include "disasm/support/address.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/BinaryFormat/COFF.h>

#include <optional>

namespace llvm::object {
class COFFObjectFile;
class ObjectFile;
} // namespace llvm::object

namespace clew {

struct PeSection {
  std::string name;
  /// At the preferred base.
  AddressRange range;
  /// May be shorter than the range, whose rest is zeros.
  llvm::ArrayRef<std::uint8_t> bytes;
  std::uint32_t flags = 0;
  bool isTruncated = false;

  bool isCode() const { return (flags & llvm::COFF::IMAGE_SCN_MEM_EXECUTE) != 0; }
  bool isWritable() const { return (flags & llvm::COFF::IMAGE_SCN_MEM_WRITE) != 0; }
  bool isDwarf() const { return name.starts_with(".debug_"); }
};

/// The record that ties a module to its PDB. Files and minidumps store it alike.
struct CodeViewRecord {
  /// The GUID and the age as stored. Empty if there is no such record.
  std::vector<std::uint8_t> id;
  std::string pdbPath;

  static CodeViewRecord read(llvm::ArrayRef<std::uint8_t> bytes);
  /// What symbol stores and Breakpad file the PDB under.
  std::string storeKey() const;
};

/// The same for the module itself.
std::string storeKeyOf(std::uint32_t timestamp, std::uint32_t size);

/// Reorders the bytes of a GUID, and of an age after it, from how they are stored to how they read.
std::vector<std::uint8_t> inTextOrder(std::vector<std::uint8_t> id);
/// Takes off what tells the calling convention in the name of a C function on i386.
std::string undecorated(llvm::StringRef name, unsigned pointerSize);

class PeFile {
public:
  /// Nothing if `object` is null or of another format. The result points into it.
  static std::optional<PeFile> of(const llvm::object::ObjectFile *object);

  /// These give nothing, or zero, for what is not in the file.
  llvm::ArrayRef<std::uint8_t> bytesFrom(Address relative) const;
  std::uint64_t integer(Address relative, unsigned width = 4) const;
  llvm::StringRef string(Address relative) const;
  /// Relative, and no longer than what the file has there.
  AddressRange directory(llvm::COFF::DataDirectoryIndex index) const;
  CodeViewRecord codeView() const;

  const llvm::object::COFFObjectFile &object;
  Address base = 0;
  std::uint32_t size = 0;
  std::uint32_t timestamp = 0;
  /// Relative; zero if there is none.
  std::uint32_t entryPoint = 0;
  std::vector<PeSection> sections;

private:
  explicit PeFile(const llvm::object::COFFObjectFile &coff);
};

} // namespace clew
