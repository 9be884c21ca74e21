// What the worker remembers from one run to the next, in the session's folder.
#pragma once

#include "unwinders/module/cache.h"

#include <map>

namespace clew::gdb {

/// The starts of a firmware's functions that have detours. These lists only grow.
struct DetourRecord {
  std::vector<Address> handlers;
  std::vector<Address> tasks;
  /// The return addresses that the tasks were given.
  std::vector<Address> taskExits;

  std::size_t size() const { return handlers.size() + tasks.size() + taskExits.size(); }
};

/// One module, at one address.
struct ModuleRecord {
  /// The process that had it loaded, and the file's size and time then.
  std::string process;
  std::string stamp;
  /// The process that is known to run this very file, or the one at `mappedPath`.
  std::string checkedIn;
  /// If GDB has read another file than the process maps: the way to that one, and where it starts.
  std::string mappedPath;
  Address mappedAt = 0;
  /// Whether the process has another file, which Clew cannot open.
  bool isForeign = false;
  /// The file in the session's folder; empty if there is none.
  std::string companion;
  /// The same for its stub marks, once it is known whether it needs any.
  std::optional<std::string> stubMarks;
  /// From SectionSizes and the policy there.
  bool isUrgent = false;
  bool lacksCfi = false;
  bool isSmall = false;
  bool hasDebugInfo = false;
  bool isInBackground = false;
  /// Why Clew leaves the module alone, or empty.
  std::string failure;
  Address bias = 0;
  /// From its first code to its last, in the process. Empty if it has no companion.
  AddressRange code;
  /// Whether the next process will have it elsewhere.
  bool isMovable = true;
  PlanSummary summary;
  bool isFirmware = false;
  DetourRecord detours;
};

struct State {
  /// A session that has saved nothing has the default state.
  static State load(llvm::StringRef folder);
  llvm::Error save(llvm::StringRef folder) const;

  bool isOn = true;
  /// Whether the user has typed `clew on`, and so wants no small module to wait.
  bool isAskedFor = false;
  /// The signal trampolines that GDB is kept from reading.
  std::vector<Address> hidden;
  /// By inferior, and then by a hash of the module's path and addresses.
  std::map<std::string, std::map<std::string, ModuleRecord>> modules;
};

} // namespace clew::gdb
