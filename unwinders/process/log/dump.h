// A program, and whatever pieces of its memory someone has printed or saved.
#pragma once

#include "disasm/formats/image_file.h"
#include "unwinders/process/log/logged_memory.h"
#include "unwinders/process/process.h"

namespace clew {

/// It has no thread until one is added.
class Dump : public Process {
public:
  /// `name` is for people, and `path` is the ELF file that `program` was read from.
  Dump(std::unique_ptr<ImageFile> program, const std::string &name, const std::string &path);

  const ImageFile &image() const { return *program; }

  /// A file wins over a log, and a later file over an earlier one.
  void addFile(Address start, std::string bytes);
  /// Bytes that two rows disagree on become unreadable.
  void addRow(const DumpRow &row);
  /// The memory that was added. Sorted and disjoint.
  std::vector<AddressRange> ranges() const;

  std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const override;
  bool mayBeCode(Address address) const override;
  std::string whyUnreadable(Address address) const override;

private:
  struct LoggedByte {
    std::uint8_t value = 0;
    unsigned line = 0;
    /// Zero unless that line has another value.
    unsigned rivalLine = 0;
  };

  std::optional<std::uint8_t> byteInFile(Address address) const;
  std::optional<std::uint8_t> byteAt(Address address) const;

  std::unique_ptr<ImageFile> program;
  std::vector<DumpRow> files;
  std::map<Address, LoggedByte> logged;
};

} // namespace clew
