// GDB dies if it reads a script through a descriptor of 1024 or more. It keeps the files of its
// modules open, up to an eighth of its limit on descriptors, so a large program can take all below.
#pragma once

#include <filesystem>
#include <string>
#include <sys/select.h>

namespace clew::gdb {

/// Leaves room for GDB's other files, and for scripts within scripts.
inline constexpr unsigned maxOpenModules = FD_SETSIZE - 128;

/// The folder in /proc of the GDB that has this private folder.
inline std::string processOf(const std::string &folder) {
  std::error_code gone;
  const std::string real = std::filesystem::canonical(folder, gone).native();
  const std::string stem = real.substr(0, real.rfind('-'));
  return "/proc/" + stem.substr(stem.rfind('-') + 1);
}

/// Descriptors are given out from the lowest.
inline bool canReadScript(const std::string &process) {
  std::error_code gone;
  return !std::filesystem::is_symlink(process + "/fd/" + std::to_string(FD_SETSIZE - 16), gone);
}

} // namespace clew::gdb
