// Paths and files on the machine where Clew runs.
#pragma once

#include <llvm/Support/Error.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include <string>

namespace clew {

/// Never empty.
std::string folderOf(llvm::StringRef path);

enum class Access : std::uint8_t {
  Copy,
  /// For a brief look at parts of it. A rebuild that truncates the file meanwhile kills the reader.
  Map,
};

/// Only a regular file, since reading a pipe or a device might never end. The error does not name
/// the file.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> readFile(llvm::StringRef path,
                                                             Access access = Access::Copy);

/// Empty if the file cannot be read. It may be one of /proc, which has no size.
std::string contentsOrEmpty(const llvm::Twine &path);

/// Takes a mapped file's pages out of this process's memory, until they are read again. LLVM's
/// dontNeedIfMmap does nothing under glibc.
void releasePages(const llvm::MemoryBuffer &file);

struct FileMode {
  llvm::sys::fs::perms permissions = llvm::sys::fs::all_read | llvm::sys::fs::all_write;
  bool ignoresUmask = false;
  /// Whether the new file gets the owner, group and extended attributes of the one it replaces.
  bool keepsAttributes = false;
  /// Whether the old file may be gone for a moment. That spares a flush to disk, on ext4.
  bool isScratch = false;
};

/// Writes `PATH.NUMBER` and renames it, so that nobody sees half a file and a failure leaves the
/// old one. LLVM's writeToOutput would do, but that it installs signal handlers in the debugger and
/// takes each `%` in the path for a placeholder.
std::error_code writeAtomically(const llvm::Twine &path, llvm::StringRef contents,
                                FileMode mode = {});

} // namespace clew
