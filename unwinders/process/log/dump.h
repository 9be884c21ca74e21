// A program, and whatever pieces of its memory someone has printed or saved.
#pragma once

#include "disasm/formats/image_file.h"
#include "unwinders/process/log/logged_memory.h"
#include "unwinders/process/process.h"

namespace clew {

struct PlacedImage {
  std::shared_ptr<const ImageFile> image;
  /// For people, and the ELF file that it was read from.
  std::string name;
  std::string path;
  Address bias = 0;
};

/// It has no thread until one is added.
class Dump : public Process {
public:
  Dump(const PlacedImage &program, const SearchPaths &paths);

  const ImageFile &image() const { return *images.front(); }
  void addImage(const PlacedImage &placed);
  /// `image` is null if its file was not found. It takes the place of one that is the same file.
  void addModule(LoadedModule module, std::shared_ptr<const ImageFile> image);
  void moveProgram(Address bias);

  /// A file wins over a log, and a later file over an earlier one.
  void addFile(Address start, std::string bytes);
  /// Bytes that two rows disagree on become unreadable.
  void addRow(const DumpRow &row);
  /// The memory that was added. Sorted and disjoint.
  std::vector<AddressRange> ranges() const;

  std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const override;
  bool mayBeCode(Address address) const override;
  std::string whyUnreadable(Address address) const override;
  std::optional<std::pair<llvm::StringRef, std::string>> excuseFor(Address returnAddress,
                                                                   bool isFirst) const override;

private:
  struct LoggedByte {
    std::uint8_t value = 0;
    unsigned line = 0;
    /// Zero unless that line has another value.
    unsigned rivalLine = 0;
  };

  /// The region of any image, and what was added to its addresses.
  std::pair<const Region *, Address> regionAt(Address address) const;
  std::optional<std::uint8_t> byteInFile(Address address) const;
  std::optional<std::uint8_t> byteAt(Address address) const;

  /// One for each of `modules`.
  std::vector<std::shared_ptr<const ImageFile>> images;
  std::vector<DumpRow> files;
  std::map<Address, LoggedByte> logged;
};

} // namespace clew
