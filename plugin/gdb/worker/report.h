// What GDB says of its process, read from the output of `_clew_report`.
#pragma once

#include "plugin/gdb/glance.h"

#include <llvm/ADT/StringRef.h>

#include <optional>

namespace clew::gdb {

struct ListedSection {
  std::string name;
  /// Where GDB has it.
  AddressRange range;
};

struct ListedModule {
  /// As GDB names it, which need not be a file on this machine.
  std::string path;
  /// The separate debug file that GDB uses, or empty.
  std::string debugPath;
  bool isProgram = false;
  std::vector<ListedSection> sections;

  bool contains(Address address) const;
};

struct Report {
  static Report parse(std::string_view text);

  Glance glance;
  /// The number of the current inferior.
  std::string inferior;
  /// Differs for each run. Empty if there is neither a process nor a core.
  std::string process;
  /// The program first. Companions are among them.
  std::vector<ListedModule> modules;
  /// The program's entry point in the process.
  std::optional<Address> entry;
};

} // namespace clew::gdb
