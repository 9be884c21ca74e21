#include "plugin/cli/output_file.h"

#include "plugin/cli/command.h"

#include <llvm/Support/raw_ostream.h>

namespace clew::cli {
namespace {

namespace fs = llvm::sys::fs;

std::error_code writeToStream(llvm::StringRef path, llvm::StringRef contents) {
  std::error_code failure;
  llvm::raw_fd_ostream out(path, failure, fs::CD_OpenExisting);
  if (failure)
    return failure;
  out << contents;
  out.flush();
  failure = out.error();
  out.clear_error();
  return failure;
}

} // namespace

llvm::Error writeFile(llvm::StringRef path, llvm::StringRef contents, FileMode mode) {
  const bool isStream = path == "-" || (fs::exists(path) && !fs::is_regular_file(path));
  const std::error_code failure =
      isStream ? writeToStream(path, contents) : writeAtomically(path, contents, mode);
  return failure ? inFile(path, llvm::errorCodeToError(failure)) : llvm::Error::success();
}

} // namespace clew::cli
