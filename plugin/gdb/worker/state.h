// What the worker remembers from one run to the next, in the session's folder.
#pragma once

#include "unwinders/cache/companion_cache.h"

#include <map>

namespace clew::gdb {

/// One module, at one address.
struct ModuleRecord {
  /// The process that had it loaded, and the file's size and time then.
  std::string process;
  std::string stamp;
  /// The file in the session's folder; empty if there is none.
  std::string companion;
  /// Why Clew leaves the module alone, or empty.
  std::string failure;
  Address bias = 0;
  /// From its first code to its last, in the process. Empty if it has no companion.
  AddressRange code;
  /// Whether the next process will have it elsewhere.
  bool isMovable = true;
  PlanSummary summary;
};

struct State {
  /// A session that has saved nothing has the default state.
  static State load(llvm::StringRef folder);
  llvm::Error save(llvm::StringRef folder) const;

  bool isOn = true;
  /// The signal trampolines that GDB is kept from reading.
  std::vector<Address> hidden;
  /// By inferior, and then by a hash of the module's path and addresses.
  std::map<std::string, std::map<std::string, ModuleRecord>> modules;
};

} // namespace clew::gdb
