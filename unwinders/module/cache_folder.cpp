#include "unwinders/module/cache_folder.h"

#include "disasm/support/files.h"
#include "disasm/support/text.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <array>
#include <fcntl.h>
#include <map>
#include <mutex>
#include <sys/stat.h>
#include <unistd.h>

namespace clew {
namespace {

namespace fs = llvm::sys::fs;

constexpr llvm::StringLiteral extension = ".companion";
/// No writer takes this long, so an older partial file has been abandoned.
constexpr std::chrono::hours longestWrite{1};

bool othersCanWrite(const fs::file_status &status) {
  return (status.permissions() & (fs::group_write | fs::others_write)) != 0;
}

bool isOwnFile(const fs::file_status &status) {
  return fs::is_regular_file(status) && status.getUser() == geteuid();
}

/// A debugger opens an entry by name after Clew has checked it, so only we may change the names.
llvm::Error checkPrivate(const std::string &directory) {
  fs::file_status status;
  if (const std::error_code failure = fs::status(directory, status))
    return llvm::errorCodeToError(failure);
  if (!fs::is_directory(status))
    return llvm::errorCodeToError(std::make_error_code(std::errc::not_a_directory));
  if (status.getUser() != geteuid())
    return makeError("it belongs to another user");
  if (othersCanWrite(status))
    return makeError("other users can write to it");
  return llvm::Error::success();
}

} // namespace

std::string CacheFolder::pathOf(llvm::StringRef key) const {
  return (directory + "/" + key + extension).str();
}

llvm::Error CacheFolder::checkWritable() const {
  llvm::StringRef existing = directory;
  while (!fs::exists(existing) && llvm::sys::path::has_parent_path(existing))
    existing = llvm::sys::path::parent_path(existing);
  if (existing == directory)
    if (llvm::Error error = checkPrivate(directory))
      return error;
  return llvm::errorCodeToError(fs::access(existing + "/.", fs::AccessMode::Write));
}

bool CacheFolder::isTrusted(llvm::StringRef key) const {
  fs::file_status status;
  return !llvm::errorToBool(checkPrivate(directory)) &&
         !fs::status(pathOf(key), status, /*follow=*/false) && isOwnFile(status) &&
         !othersCanWrite(status);
}

void CacheFolder::markUsed(llvm::StringRef key) const {
  // Only the time of access: a debugger rereads a symbol file that seems to have been modified.
  const std::array<timespec, 2> times{{{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}};
  utimensat(AT_FDCWD, pathOf(key).c_str(), times.data(), 0);
}

llvm::Error CacheFolder::create() const {
  const std::error_code failure =
      fs::create_directories(directory, /*IgnoreExisting=*/true, fs::owner_all);
  return failure ? llvm::errorCodeToError(failure) : checkPrivate(directory);
}

llvm::Error CacheFolder::write(llvm::StringRef key, llvm::StringRef contents) const {
  if (llvm::Error error = create())
    return error;
  return llvm::errorCodeToError(
      writeAtomically(pathOf(key), contents, {fs::owner_read | fs::owner_write}));
}

llvm::Expected<std::vector<CacheFile>> CacheFolder::list() const {
  const llvm::Regex ownName(R"(^[0-9a-f]{32}(-[a-z]+)?\.companion(\.[0-9a-f]+)?$)");
  std::vector<CacheFile> files;
  std::error_code failure;
  for (fs::directory_iterator file(directory, failure, /*follow_symlinks=*/false), end;
       !failure && file != end; file.increment(failure)) {
    fs::file_status status;
    if (ownName.match(llvm::sys::path::filename(file->path())) &&
        !fs::status(file->path(), status, /*follow=*/false) && isOwnFile(status))
      files.push_back({file->path(), status.getSize(), status.getLastAccessedTime(),
                       !file->path().ends_with(extension)});
  }
  if (failure && failure != std::errc::no_such_file_or_directory)
    return llvm::errorCodeToError(failure);
  std::ranges::sort(files, std::greater(), &CacheFile::lastUse);
  return files;
}

void CacheFolder::pruneAround(llvm::StringRef key, CacheLimits limits) const {
  // A process that stores hundreds of entries lists the folder only when it may be full.
  static std::mutex mutex;
  // Its first few do so anyway, since other processes write there too.
  constexpr unsigned alwaysListed = 4;
  static std::map<std::string, std::pair<CacheLimits, unsigned>> lastUsed;
  const std::scoped_lock lock(mutex);
  auto &[used, stores] = lastUsed[directory];
  std::uint64_t size = 0;
  std::ignore = fs::file_size(pathOf(key), size);
  used = {used.bytes + size, used.entries + 1};
  // Without some slack, a full folder would be listed for each entry.
  const std::size_t slack = limits.entries / 16;
  if (++stores > alwaysListed && used.bytes <= limits.bytes &&
      used.entries <= limits.entries + slack)
    return;

  auto files = llvm::expectedToOptional(list()).value_or(std::vector<CacheFile>());
  const std::string spared = llvm::sys::path::filename(pathOf(key)).str();
  const auto isSpared = [&](const CacheFile &file) { return file.path.ends_with(spared); };
  std::ranges::stable_partition(files, isSpared);
  const auto abandoned = std::chrono::system_clock::now() - longestWrite;
  used = {0, 0};
  for (const CacheFile &file : files) {
    if (!file.isPartial)
      used = {used.bytes + file.size, used.entries + 1};
    const bool isOver = used.bytes > limits.bytes || used.entries > limits.entries;
    if (file.isPartial ? file.lastUse < abandoned : isOver && !isSpared(file))
      std::ignore = fs::remove(file.path);
  }
}

} // namespace clew
