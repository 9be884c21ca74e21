// Compares the companions that GDB has with the ones that it should have, and scripts the rest.
#pragma once

#include "plugin/gdb/worker/loose_code.h"
#include "plugin/gdb/worker/module.h"
#include "plugin/gdb/worker/state.h"

#include <set>

namespace clew::gdb {

class Session {
public:
  /// `isFresh` unless this is a further round of one request.
  Session(std::string folder, Report report, bool isFresh);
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

  /// Whether a frame has neither the compiler's CFI nor its module's companion.
  bool lacksPlansForStack() const;
  /// Null if the module has not been analysed.
  const ModuleRecord *recordOf(const Module &module) const;

  /// The program, or else a library: something that tells the CPU.
  const Module *anyAnalysedModule() const;

  const std::string folder;
  Report report;
  std::vector<Module> modules;
  Script script;
  Inquiry inquiry;
  State state;

private:
  /// The names of files in the folder, each with its bias.
  using Companions = std::map<std::string, Address>;

  /// Returns the code where a frame would change nothing.
  llvm::Expected<std::vector<AddressRange>> update(const Module &module);
  llvm::Error attach(const Module &module, ModuleRecord &record);
  /// Null unless the program is a microcontroller's, and has its companion.
  ModuleRecord *firmware();
  /// Adds the detours that the stack needs. `mayAdvise` if the user is about to look at it.
  llvm::Error followExceptions(std::vector<AddressRange> &settled, Companions &wanted,
                               bool mayAdvise);
  /// Adds the companions for frames outside `settled`, as far as this report can be trusted.
  llvm::Error followLooseCode(std::vector<AddressRange> &settled, Companions &wanted);
  /// Until the next round tells which frames there are, the plans for loose code stay.
  void keepLooseExcept(llvm::ArrayRef<AddressRange> replaced, Companions &wanted) const;
  void hideMisreadTrampoline(const Image &program, const std::vector<AddressRange> &settled);
  void showTrampolines();
  void keepOnly(const Companions &wanted);

  std::map<std::string, ModuleRecord> &records;
  /// The companions that GDB has.
  std::set<std::string> loaded;
  CompanionCache cache{CompanionCache::defaultDirectory()};
};

} // namespace clew::gdb
