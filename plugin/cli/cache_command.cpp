// `clew cache`: shows where the cache is and how full, or empties it.

#include "disasm/support/text.h"
#include "plugin/cli/command.h"
#include "unwinders/module/cache.h"
#include "unwinders/module/cache_folder.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>

namespace clew::cli {
namespace {

namespace cl = llvm::cl;

llvm::Error run();

Command command("cache", "Show where the cache is and how full, or clear it", run);
cl::opt<bool> clear("clear", cl::desc("Remove every entry"), cl::sub(command), cl::cat(category()));

double mebibytes(std::uint64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

llvm::Error run() {
  const std::string directory = Cache::defaultDirectory();
  if (directory.empty())
    return makeError("there is no home folder for the cache; set CLEW_CACHE_DIR");
  const CacheFolder folder(directory);
  auto files = folder.list();
  if (!files)
    return inFile(directory, files.takeError());
  if (clear) {
    for (const CacheFile &file : *files)
      if (const std::error_code failure = llvm::sys::fs::remove(file.path))
        return inFile(file.path, llvm::errorCodeToError(failure));
    files->clear();
  }

  std::uint64_t bytes = 0;
  for (const CacheFile &file : *files)
    bytes += file.size;
  const CacheLimits limits;
  llvm::outs() << llvm::formatv(
      "Folder:  {0}\nEntries: {1} of {2}\nSize:    {3:f1} of {4:f0} MiB\n", printable(directory),
      files->size(), limits.entries, mebibytes(bytes), mebibytes(limits.bytes));
  if (llvm::Error cause = folder.checkWritable())
    llvm::outs() << "New entries cannot be kept here: " << llvm::toString(std::move(cause)) << "\n";
  return llvm::Error::success();
}

} // namespace
} // namespace clew::cli
