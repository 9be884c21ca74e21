// Keeps the record of each module up to date: whether its file is the one that runs, whether it is
// due for analysis, and what came of that.
#pragma once

#include "plugin/gdb/worker/inquiry.h"
#include "plugin/gdb/worker/objfile.h"
#include "plugin/gdb/worker/state.h"
#include "plugin/gdb/worker/symbol_files.h"
#include "unwinders/process/mapped_files.h"

namespace clew::gdb {

class Tracker {
public:
  Tracker(std::string folder, const Report &report, State &state, Script &script, Inquiry &inquiry);

  /// Null if the module has not been seen.
  ModuleRecord *recordOf(const Objfile &module) const;
  /// The name of a companion for all of the module's code.
  static CompanionName nameFor(CompanionName::Kind kind, const Objfile &module,
                               const ModuleRecord &record);

  /// The record means nothing if the script needs another round afterwards.
  llvm::Expected<ModuleRecord &> update(Objfile &module);
  /// Before a run: starts on a large module that will be due at the first stop.
  void anticipate(const Objfile &module) const;
  /// The code in which a frame would change nothing, as far as that is known.
  std::vector<AddressRange> settledBy(const Objfile &module) const;

  /// The name of a further companion, which is put into the folder. Empty if it would do nothing.
  llvm::Expected<std::string> obtainCover(CompanionName::Kind kind, const Objfile &module);

  void forgetFailures();
  /// A remote target may give each of its processes the same number.
  void forgetProcess();

  Need need = Need::Now;
  /// Whether some module is being analysed in the background.
  bool hasLeftWork = false;

private:
  ModuleRecord &startRecord(const Objfile &module);
  bool isOutdated(const Objfile &module, const ModuleRecord &record) const;
  llvm::Expected<bool> isDue(const Objfile &module, const ModuleRecord &record);
  void findMappedFile(Objfile &module, ModuleRecord &record);
  void compareWithMemory(const Objfile &module, ModuleRecord &record);
  llvm::Error attach(const Objfile &module, ModuleRecord &record);
  /// Links an entry of the cache into the folder, with its debug file. Returns its contents.
  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> install(const std::string &entry,
                                                              const std::string &name);
  std::string settledPath(const Objfile &module) const;

  const std::string folder;
  const Report &report;
  State &state;
  Script &script;
  Inquiry &inquiry;
  std::map<std::string, ModuleRecord> &records;
  std::optional<std::vector<MappedFile>> mappedFiles;
  bool hasAttached = false;
};

} // namespace clew::gdb
