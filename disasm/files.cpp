#include "disasm/files.h"

#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>

#include <random>

namespace clew {

namespace fs = llvm::sys::fs;

std::string folderOf(llvm::StringRef path) {
  return llvm::sys::path::has_parent_path(path) ? llvm::sys::path::parent_path(path).str() : ".";
}

std::error_code writeAtomically(const llvm::Twine &path, llvm::StringRef contents, FileMode mode) {
  const std::string partial = path.str() + "." + std::to_string(std::random_device()());
  int descriptor = -1;
  if (const std::error_code failure = fs::openFileForWrite(partial, descriptor, fs::CD_CreateNew,
                                                           fs::OF_None, mode.permissions))
    return failure;
  llvm::raw_fd_ostream out(descriptor, /*shouldClose=*/true);
  out << contents;
  out.close();
  std::error_code failure = out.error();
  out.clear_error();
  if (!failure && mode.ignoresUmask)
    failure = fs::setPermissions(partial, mode.permissions);
  if (!failure)
    failure = fs::rename(partial, path);
  if (failure)
    std::ignore = fs::remove(partial);
  return failure;
}

} // namespace clew
