// What GDB says of its process, read from the output of `_clew_report`.
#pragma once

#include "plugin/gdb/stop_summary.h"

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
  /// Where the process has the program's entry point, or the start of a library's file. These are
  /// for a module with no section headers, and for a core's program, which GDB may not relocate.
  std::optional<Address> entry;
  std::optional<Address> base;

  /// GDB reads that from memory itself.
  bool isVdso() const;
  bool contains(Address address) const;
  /// From its first section to its last. Empty if none is listed.
  AddressRange extent() const;
};

struct Display {
  /// What follows `display`: perhaps a format, and an expression.
  std::string arguments;
  bool isEnabled = true;
};

struct Report {
  /// `sections` is the output of `maint info target-sections`, if a first reading lacksSections.
  static Report parse(std::string_view text, llvm::StringRef sections = {});

  /// GDB 13 lists none in a child that it has followed through `fork`.
  bool lacksSections() const;
  /// Whether GDB's sections may not tell where each module is.
  bool needsPlaces() const;
  /// Reads the output of `info auxv` and `info proc mappings`.
  void readPlaces(llvm::StringRef text);

  std::string text;
  StopSummary stopSummary;
  /// Where the program's symbols come from, or empty.
  std::string symbolFile;
  /// The number of the current inferior.
  std::string inferior;
  /// The number of the selected thread; zero if there is none, or it has ended.
  std::string thread = "0";
  /// Differs for each run. Empty if there is neither a process nor a core.
  std::string process;
  /// The number of that process if GDB runs it itself, on this machine. Otherwise zero.
  std::uint64_t nativePid = 0;
  std::vector<Display> displays;
  /// The program first. Companions are among them, unless no module has section headers.
  std::vector<ListedModule> modules;
  /// The path of every file that GDB has symbols from.
  std::vector<std::string> objectFiles;
  /// The shared libraries among those.
  std::vector<std::string> libraries;
  /// Whether the thread stopped at a breakpoint that has several locations.
  bool isAtOneOfSeveral = false;
};

} // namespace clew::gdb
