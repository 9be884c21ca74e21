#include "plugin/gdb/worker/last_report.h"

#include "disasm/support/files.h"
#include "plugin/gdb/worker/script.h"

#include <llvm/ADT/StringExtras.h>

namespace clew::gdb {
namespace {

constexpr const char *reportFile = "/report";

/// The code that a process has mapped, a line for each piece.
std::string mappedCodeOf(std::uint64_t pid) {
  const std::string maps = contentsOrEmpty("/proc/" + llvm::Twine(pid) + "/maps");
  std::string code;
  for (const llvm::StringRef row : llvm::split(maps, '\n'))
    if (row.split(' ').second.take_front(4).contains('x') && row.contains('/'))
      code += row;
  return code;
}

/// The bytes that a process has read, and the pages that it has mapped. A loader reads each library
/// that it opens, and unmaps each that it closes. Empty if the kernel does not count reads.
std::string readsAndSizeOf(std::uint64_t pid) {
  const std::string io = contentsOrEmpty("/proc/" + llvm::Twine(pid) + "/io");
  const std::string sizes = contentsOrEmpty("/proc/" + llvm::Twine(pid) + "/statm");
  return io.empty() ? "" : io.substr(0, io.find('\n') + 1) + sizes.substr(0, sizes.find(' '));
}

} // namespace

llvm::Error LastReport::save(const std::string &folder, const Report &report) {
  // First, since in non-stop mode other threads may be loading a library.
  const std::string readsAndSize = readsAndSizeOf(report.nativePid);
  return replaceFile(folder + reportFile,
                     llvm::join_items(llvm::StringRef(partSeparator), readsAndSize,
                                      mappedCodeOf(report.nativePid), report.text));
}

LastReport LastReport::load(const std::string &folder) {
  const std::string stored = contentsOrEmpty(folder + reportFile);
  std::string_view rest = stored;
  LastReport last;
  last.readsAndSize = takeUntil(rest, partSeparator);
  last.mappedCode = takeUntil(rest, partSeparator);
  last.text = rest;
  return last;
}

bool LastReport::holdsFor(std::uint64_t pid) {
  std::string now = readsAndSizeOf(pid);
  if ((now.empty() || now != readsAndSize) && mappedCodeOf(pid) != mappedCode)
    return false;
  readsAndSize = std::move(now);
  return true;
}

} // namespace clew::gdb
