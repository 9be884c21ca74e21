// The commands that the worker has for GDB. Text from outside gets into them only as quoted data.
#pragma once

#include "disasm/address.h"

#include <llvm/Support/Error.h>

namespace clew::gdb {

class Script {
public:
  /// `folder` is the session's, whose path needs no quoting.
  explicit Script(std::string folder) : folder(std::move(folder)) {}

  /// These three take the name of a file in the folder, and print nothing.
  void addSymbolFile(llvm::StringRef name, Address bias);
  void removeSymbolFile(llvm::StringRef name);
  /// Copies a file from the remote machine, if it can.
  void fetch(llvm::StringRef remotePath, llvm::StringRef name);

  void print(llvm::StringRef text);
  /// Has the worker run again, on a new report.
  void work(llvm::StringRef request, unsigned frames, std::uint64_t number);

  bool changesGdb() const { return !quiet.empty(); }
  llvm::Error write() const;

private:
  std::string folder;
  /// These run first, with their output dropped.
  std::string quiet;
  std::string commands;
};

/// The error names the file. It is a new file, since GDB may still be reading the old one.
llvm::Error replaceFile(const llvm::Twine &path, llvm::StringRef contents);

} // namespace clew::gdb
