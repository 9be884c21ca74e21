// Lays sections over a module's own in GDB.
//
// GDB takes CFI from any file. For names, instruction sets and "is this a PLT?" it asks the one
// section that it has at an address, which is the one that starts first. So a companion takes over
// a section, where it has to, with a *cover* that starts slightly earlier.
//
// A cover must then repeat the module's own names. `info symbol` would show those twice, but that
// it passes over separate debug files. So such a cover goes into a second file, which the companion
// names as its debug file. `info functions` leaves out data and what has DWARF, so the names of all
// other code are data there.
#pragma once

#include "unwinders/module/module.h"

namespace clew {

struct Cover {
  /// The module's sections that are worth taking over. Those that they touch are taken too.
  llvm::function_ref<bool(const ElfSection &)> isWanted;
  /// What GDB is to step through, sorted.
  std::vector<AddressRange> stubs;
  /// Of two covers, the one that starts earlier wins. An odd address would be in another mode.
  Address headStart = 2;
};

/// Gives `companion` the sections, and its names for the code that has none.
void addCover(const Module &files, const PlanTable &plans, const Cover &cover, ElfFile &companion);

/// GDB reads a core's code from whichever file has a section there, so ours hold the real bytes.
void fillFrom(const ElfFile &module, ElfSection &section);

/// The second file, which must be put beside the companion under this name.
struct DebugFile {
  llvm::StringRef name;
  llvm::StringRef contents;
};
std::optional<DebugFile> debugFileIn(const ElfFile &companion);

} // namespace clew
