// LLDB takes modules only from files. Those that are not worth caching live here for the session.
#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Error.h>

namespace clew {

class ScratchFolder {
public:
  ScratchFolder() = default;
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;
  ~ScratchFolder();

  /// Returns the path of a new file. LLDB calls a module by its `name`, which need not be unique.
  llvm::Expected<std::string> write(llvm::StringRef name, llvm::StringRef contents);
  static void remove(llvm::StringRef path);

private:
  /// Made when it is first needed.
  std::string root;
  unsigned written = 0;
};

} // namespace clew
