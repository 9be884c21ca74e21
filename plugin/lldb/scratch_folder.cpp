#include "plugin/lldb/scratch_folder.h"

#include "disasm/support/files.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace clew {

namespace fs = llvm::sys::fs;

ScratchFolder::~ScratchFolder() {
  if (!root.empty())
    std::ignore = fs::remove_directories(root);
}

llvm::Expected<std::string> ScratchFolder::write(llvm::StringRef name, llvm::StringRef contents) {
  llvm::SmallString<128> path(root);
  if (root.empty()) {
    if (const std::error_code failure = fs::createUniqueDirectory("clew", path))
      return llvm::errorCodeToError(failure);
    root = path.str();
  }
  llvm::sys::path::append(path, std::to_string(++written));
  if (const std::error_code failure = fs::create_directory(path, false, fs::owner_all))
    return llvm::errorCodeToError(failure);
  llvm::sys::path::append(path, name);
  if (const std::error_code failure = writeAtomically(path, contents))
    return llvm::createFileError(path, failure);
  return path.str().str();
}

void ScratchFolder::remove(llvm::StringRef path) {
  std::ignore = fs::remove_directories(llvm::sys::path::parent_path(path));
}

} // namespace clew
