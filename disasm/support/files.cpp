#include "disasm/support/files.h"

#include "disasm/support/text.h"

#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>

#include <linux/limits.h>
#include <random>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/xattr.h>

namespace clew {
namespace {

namespace fs = llvm::sys::fs;

constexpr std::uint64_t maxFileGiB = 8;

/// Writing past `ulimit -f` raises a signal that would end the debugger.
bool exceedsFileSizeLimit(std::uint64_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur;
}

/// The owner comes first, because changing it clears a file's capabilities.
std::error_code copyAttributes(const std::string &from, int to) {
  fs::file_status status;
  if (const std::error_code failure = fs::status(from, status))
    return failure;
  if (const std::error_code failure =
          fs::changeFileOwnership(to, status.getUser(), status.getGroup()))
    return failure;
  std::string names(XATTR_LIST_MAX, '\0');
  names.resize(std::max<ssize_t>(listxattr(from.c_str(), names.data(), names.size()), 0));
  std::string value(XATTR_SIZE_MAX, '\0');
  for (const char *name = names.c_str(); name < names.c_str() + names.size();
       name += std::strlen(name) + 1)
    if (const ssize_t size = getxattr(from.c_str(), name, value.data(), value.size());
        size < 0 || fsetxattr(to, name, value.data(), size, 0) != 0)
      return llvm::errnoAsErrorCode();
  return {};
}

} // namespace

std::string folderOf(llvm::StringRef path) {
  return llvm::sys::path::has_parent_path(path) ? llvm::sys::path::parent_path(path).str() : ".";
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> readFile(llvm::StringRef path, Access access) {
  fs::file_status status;
  if (const std::error_code failure = fs::status(path, status))
    return llvm::errorCodeToError(failure);
  if (!fs::is_regular_file(status))
    return makeError("not a regular file");
  const bool copies = access == Access::Copy;
  if (copies && status.getSize() > maxFileGiB << 30)
    return makeError("it is larger than the limit of " + llvm::Twine(maxFileGiB) + " GiB");
  return llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(
      path, /*IsText=*/false, /*RequiresNullTerminator=*/copies, /*IsVolatile=*/copies));
}

std::string contentsOrEmpty(const llvm::Twine &path) {
  const auto file = llvm::MemoryBuffer::getFileAsStream(path);
  return file ? (*file)->getBuffer().str() : "";
}

void releasePages(const llvm::MemoryBuffer &file) {
  if (file.getBufferKind() == llvm::MemoryBuffer::MemoryBuffer_MMap)
    madvise(const_cast<char *>(file.getBufferStart()), file.getBufferSize(), MADV_DONTNEED);
}

std::error_code writeAtomically(const llvm::Twine &path, llvm::StringRef contents, FileMode mode) {
  if (exceedsFileSizeLimit(contents.size()))
    return std::make_error_code(std::errc::file_too_large);
  const std::string partial = path.str() + "." + std::to_string(std::random_device()());
  int descriptor = -1;
  if (const std::error_code failure = fs::openFileForWrite(
          partial, descriptor, fs::CD_CreateNew, fs::OF_None, mode.permissions & fs::all_all))
    return failure;
  llvm::raw_fd_ostream out(descriptor, /*shouldClose=*/true);
  out << contents;
  out.flush();
  std::error_code failure =
      mode.keepsAttributes ? copyAttributes(path.str(), descriptor) : std::error_code();
  out.close();
  if (out.has_error())
    failure = out.error();
  out.clear_error();
  if (!failure && mode.ignoresUmask)
    failure = fs::setPermissions(partial, mode.permissions);
  if (!failure && mode.isScratch)
    failure = fs::remove(path);
  if (!failure)
    failure = fs::rename(partial, path);
  if (failure)
    std::ignore = fs::remove(partial);
  return failure;
}

} // namespace clew
