// A look at a large file's headers and unwind tables, without copying or mapping the rest of it.
#pragma once

#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/FileSystem.h>

namespace clew {

class Excerpt {
public:
  /// Of an ELF file, all other contents read as zeros. Any other file is read whole.
  explicit Excerpt(llvm::StringRef path);

  /// Null if the file cannot be read.
  const llvm::object::ObjectFile *object() const { return parsed.get(); }

private:
  void load(std::uint64_t offset, std::uint64_t count);
  void loadElf();

  llvm::sys::fs::file_t file = llvm::sys::fs::kInvalidFile;
  /// From calloc, whose untouched pages cost nothing.
  std::unique_ptr<char, decltype(&std::free)> memory{nullptr, std::free};
  llvm::StringRef bytes;
  std::unique_ptr<llvm::object::ObjectFile> parsed;
};

} // namespace clew
