// The files that a process on this machine has mapped. Their paths may lead elsewhere from here:
// the process may be in a container, or a file may have been replaced since.
#pragma once

#include "disasm/support/address.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/FileSystem/UniqueID.h>

#include <string>

namespace clew {

/// A row of `/proc/PID/maps`.
struct Mapping {
  AddressRange range;
  bool isCode = false;
  std::uint64_t offset = 0;
  llvm::StringRef name;
  /// A file system that is laid over another may give its files other numbers.
  llvm::sys::fs::UniqueID file{0, 0};
};

std::vector<Mapping> parseMappings(llvm::StringRef text);

struct MappedFile {
  /// As the process sees it.
  std::string name;
  /// From the mapping of its first byte to the end of its last mapping.
  AddressRange range;
  bool hasCode = false;
  /// A path that opens this very file from here. Empty if Clew may open none.
  std::string path;
};

/// Those with code, sorted. Empty if the process cannot be examined.
std::vector<MappedFile> readMappedFiles(std::uint64_t pid);

/// The path by which `name`, as the process sees it, is reached from here.
std::string inRootOf(std::uint64_t pid, llvm::StringRef name);

} // namespace clew
