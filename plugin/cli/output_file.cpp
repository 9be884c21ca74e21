#include "plugin/cli/output_file.h"

#include "plugin/cli/command.h"

#include <llvm/Support/Process.h>
#include <llvm/Support/raw_ostream.h>

namespace clew::cli {
namespace {

namespace fs = llvm::sys::fs;

std::error_code write(llvm::StringRef path, llvm::StringRef contents,
                      fs::CreationDisposition disposition) {
  std::error_code failure;
  llvm::raw_fd_ostream out(path, failure, disposition);
  if (failure)
    return failure;
  out << contents;
  out.flush();
  failure = out.error();
  out.clear_error();
  return failure;
}

std::error_code replace(llvm::StringRef path, llvm::StringRef contents,
                        std::optional<fs::perms> permissions) {
  const std::string temporary =
      (path + ".temp-" + llvm::Twine(llvm::sys::Process::GetRandomNumber())).str();
  std::error_code failure = write(temporary, contents, fs::CD_CreateNew);
  if (!failure && permissions)
    failure = fs::setPermissions(temporary, *permissions);
  if (!failure)
    failure = fs::rename(temporary, path);
  if (failure && failure != std::errc::file_exists)
    std::ignore = fs::remove(temporary);
  return failure;
}

} // namespace

llvm::Error writeFile(llvm::StringRef path, llvm::StringRef contents,
                      std::optional<fs::perms> permissions) {
  const bool isStream = path == "-" || (fs::exists(path) && !fs::is_regular_file(path));
  const std::error_code failure =
      isStream ? write(path, contents, fs::CD_OpenExisting) : replace(path, contents, permissions);
  return failure ? inFile(path, llvm::errorCodeToError(failure)) : llvm::Error::success();
}

} // namespace clew::cli
