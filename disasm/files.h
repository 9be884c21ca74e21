// Paths and files on the machine where Clew runs.
#pragma once

#include <llvm/Support/FileSystem.h>

#include <string>

namespace clew {

/// Never empty.
std::string folderOf(llvm::StringRef path);

struct FileMode {
  llvm::sys::fs::perms permissions = llvm::sys::fs::all_read | llvm::sys::fs::all_write;
  bool ignoresUmask = false;
};

/// Writes `PATH.NUMBER` and renames it, so that nobody sees half a file and a failure leaves the
/// old one. LLVM's writeToOutput would do, but that it installs signal handlers in the debugger and
/// takes each `%` in the path for a placeholder.
std::error_code writeAtomically(const llvm::Twine &path, llvm::StringRef contents,
                                FileMode mode = {});

} // namespace clew
