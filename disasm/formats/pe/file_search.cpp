#include "disasm/formats/pe/file_search.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace clew {
namespace {

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

/// Empty if there is none.
std::string entryOf(const std::string &folder, llvm::StringRef name) {
  if (folder.empty())
    return "";
  llvm::SmallString<128> exact(folder);
  path::append(exact, name);
  if (fs::exists(exact))
    return exact.str().str();
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure))
    if (path::filename(entry->path()).equals_insensitive(name))
      return entry->path();
  return "";
}

} // namespace

std::vector<std::string> findWindowsFiles(llvm::StringRef windowsPath, llvm::StringRef key,
                                          llvm::ArrayRef<std::string> folders,
                                          llvm::StringRef root) {
  constexpr auto style = path::Style::windows;
  const llvm::StringRef name = path::filename(windowsPath, style);
  std::vector<std::string> found;
  for (const std::string &folder : folders) {
    const std::string entry = entryOf(folder, name);
    found.push_back(fs::is_directory(entry) ? entryOf(entryOf(entry, key), name) : entry);
  }
  std::string whole = root.empty() ? "/" : root.str();
  const llvm::StringRef relative = path::relative_path(windowsPath, style);
  for (auto part = path::begin(relative, style); part != path::end(relative); ++part)
    whole = entryOf(whole, *part);
  found.push_back(whole);
  std::erase_if(found, [](const std::string &each) { return !fs::is_regular_file(each); });
  return found;
}

} // namespace clew
