// Compares the companions that GDB has with the ones that it should have, and scripts the rest.
#pragma once

#include "plugin/gdb/worker/module.h"
#include "plugin/gdb/worker/script.h"
#include "plugin/gdb/worker/state.h"

#include <set>

namespace clew::gdb {

class Session {
public:
  Session(std::string folder, Report report);
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;

  /// Gives each module its companion. New plans may reveal more frames, so the script then calls
  /// for another round, with a report of `frames` frames.
  llvm::Error follow(unsigned frames, std::uint64_t round);
  /// Takes out the companions that will be out of place in the next process.
  void leave();
  void forgetFailures();
  /// Saves the state and writes the script.
  llvm::Error finish() const;

  /// Null if the module has not been analysed.
  const ModuleRecord *recordOf(const Module &module) const;

  const std::string folder;
  const Report report;
  std::vector<Module> modules;
  Script script;
  State state;

private:
  /// Returns the code where a frame would change nothing.
  llvm::Expected<std::vector<AddressRange>> update(const Module &module);
  llvm::Error attach(const Module &module, ModuleRecord &record);
  /// Makes GDB's companions these, each at its bias.
  void keepOnly(const std::map<std::string, Address> &wanted);

  std::map<std::string, ModuleRecord> &records;
  /// The companions that GDB has.
  std::set<std::string> loaded;
  CompanionCache cache{CompanionCache::defaultDirectory()};
};

} // namespace clew::gdb
