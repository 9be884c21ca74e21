// Finds on this machine the files that Windows knew by a path, whatever the case of its letters.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <string>
#include <vector>

namespace clew {

/// The files with that name in each of `folders`, which may be symbol stores that file it under
/// `key`; and at that path under `root`, which stands for any drive.
std::vector<std::string> findWindowsFiles(llvm::StringRef windowsPath, llvm::StringRef key,
                                          llvm::ArrayRef<std::string> folders,
                                          llvm::StringRef root);

} // namespace clew
