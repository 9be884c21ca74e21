#include "unwinders/process/mapped_files.h"

#include "disasm/support/files.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include <filesystem>
#include <sys/sysmacros.h>

namespace clew {
namespace {

namespace fs = llvm::sys::fs;

/// Of the `ways` that lead to the same file as the last one that leads anywhere, the first.
std::string plainestOf(llvm::ArrayRef<std::string> ways) {
  fs::file_status surest;
  while (!ways.empty() && (fs::status(ways.back(), surest) || !fs::is_regular_file(surest)))
    ways = ways.drop_back();
  for (const std::string &way : ways)
    if (fs::file_status status; !fs::status(way, status) && fs::equivalent(status, surest))
      return way;
  return "";
}

llvm::sys::fs::UniqueID fileOf(llvm::StringRef device, llvm::StringRef inode) {
  unsigned high = 0;
  unsigned low = 0;
  std::uint64_t number = 0;
  llvm::to_integer(device.split(':').first, high, 16);
  llvm::to_integer(device.split(':').second, low, 16);
  llvm::to_integer(inode, number, 10);
  return {makedev(high, low), number};
}

} // namespace

std::string inRootOf(std::uint64_t pid, llvm::StringRef name) {
  return "/proc/" + std::to_string(pid) + "/root" + name.str();
}

std::vector<Mapping> parseMappings(llvm::StringRef text) {
  std::vector<Mapping> mappings;
  // START-END PERMISSIONS OFFSET DEVICE INODE PATH
  for (const llvm::StringRef row : llvm::split(text, '\n')) {
    llvm::SmallVector<llvm::StringRef, 6> fields;
    row.split(fields, ' ', /*MaxSplit=*/5);
    fields.resize(6);
    if (Mapping mapping{.isCode = fields[1].contains('x'),
                        .name = fields[5].ltrim(),
                        .file = fileOf(fields[3], fields[4])};
        llvm::to_integer(fields[0].split('-').first, mapping.range.start, 16) &&
        llvm::to_integer(fields[0].split('-').second, mapping.range.end, 16) &&
        llvm::to_integer(fields[2], mapping.offset, 16))
      mappings.push_back(mapping);
  }
  return mappings;
}

std::vector<MappedFile> readMappedFiles(std::uint64_t pid) {
  const std::string folder = "/proc/" + std::to_string(pid);
  const std::string maps = contentsOrEmpty(folder + "/maps");
  std::error_code unreadable;
  const std::string program = std::filesystem::read_symlink(folder + "/exe", unreadable);
  std::vector<MappedFile> files;
  llvm::StringRef last;
  for (auto [range, isCode, offset, name, id] : parseMappings(maps)) {
    if (!name.starts_with('/'))
      continue;
    // lld starts each segment of a small file in the file's first page.
    const bool goesOn = name == last && (files.back().range.end == range.start || offset != 0);
    last = name;
    llvm::StringRef plain = name;
    plain.consume_back(" (deleted)");
    if (!goesOn)
      files.push_back({.name = plain.str(), .range = range});
    MappedFile &file = files.back();
    file.range.end = range.end;
    if (!isCode || std::exchange(file.hasCode, true))
      continue;
    if (fs::file_status status;
        !fs::status(name, status) && fs::is_regular_file(status) && status.getUniqueID() == id) {
      file.path = name;
      continue;
    }
    // The kernel lists a path from the reader's root if it can, as under chroot, and adds to the
    // name of a file that is gone. Only a privileged user may follow the mapping's own link.
    std::vector<std::string> ways{name.str(), inRootOf(pid, name),
                                  folder + "/map_files/" +
                                      llvm::utohexstr(range.start, /*LowerCase=*/true) + "-" +
                                      llvm::utohexstr(range.end, /*LowerCase=*/true)};
    if (name == program)
      ways.push_back(folder + "/exe");
    file.path = plainestOf(ways);
  }
  std::erase_if(files, [](const MappedFile &file) { return !file.hasCode; });
  return files;
}

} // namespace clew
