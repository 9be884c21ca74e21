// The report that GDB made when it was last brought up to date, on a native process. A report of
// hundreds of libraries is dear, so it is used again for as long as the process has the same ones.
#pragma once

#include "plugin/gdb/worker/report.h"

#include <llvm/Support/Error.h>

namespace clew::gdb {

class LastReport {
public:
  static llvm::Error save(const std::string &folder, const Report &report);
  /// Its text is empty if there is none.
  static LastReport load(const std::string &folder);

  /// Whether the process has the same modules still.
  bool holdsFor(std::uint64_t pid);

  std::string text;

private:
  std::string readsAndSize;
  std::string mappedCode;
};

} // namespace clew::gdb
