// What a loader reads of an ELF file: its header, segments and notes. It serves for a core, for a
// library on disk, and for the first page of one that a core holds.
#pragma once

#include "disasm/address.h"

#include <llvm/Support/DataExtractor.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBuffer.h>

namespace clew {

struct ElfOutline {
  struct Segment {
    std::uint32_t type = 0;
    bool isCode = false;
    bool isWritable = false;
    AddressRange range;
    /// As much of its contents as is there, which may be less than `fileSize`.
    llvm::StringRef bytes;
    std::uint64_t fileOffset = 0;
    std::uint64_t fileSize = 0;
  };

  struct Note {
    llvm::StringRef owner;
    std::uint32_t type = 0;
    llvm::StringRef contents;
  };

  /// The result points into `bytes`.
  static llvm::Expected<ElfOutline> read(llvm::StringRef bytes);
  /// The result owns the file.
  static llvm::Expected<ElfOutline> open(llvm::StringRef path);

  const Segment *find(std::uint32_t segmentType) const;
  /// From the address of the file's first byte to the end of its last loaded segment.
  AddressRange extent() const;
  std::vector<std::uint8_t> buildId() const;
  bool isForSameCpu(const ElfOutline &other) const;
  llvm::DataExtractor extractor(llvm::StringRef bytes) const {
    return {bytes, !isBigEndian, pointerSize};
  }

  std::uint8_t pointerSize = 0;
  bool isBigEndian = false;
  std::uint16_t type = 0;
  std::uint16_t machine = 0;
  Address entry = 0;
  std::vector<Segment> segments;
  std::vector<Note> notes;
  std::shared_ptr<llvm::MemoryBuffer> file;
};

} // namespace clew
