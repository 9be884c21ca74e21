// Compares the companions that GDB has with the ones that it should have, and scripts the rest.
#pragma once

#include "plugin/gdb/worker/loose_code.h"
#include "plugin/gdb/worker/tracker.h"
#include "unwinders/module/return_address.h"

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
  /// Marks the stubs that a `step` is to go through, until the next stop.
  void prepareStep();
  /// Whether an old report will do for that. To remove a file, the displays must be known.
  bool canStepUnseen() const {
    return report.nativePid != 0 && symbolFiles.all(CompanionName::Kind::StubEraser).empty();
  }
  /// Takes out the companions that will be out of place in the next process.
  void leave();
  /// Saves the state and writes the script.
  llvm::Error finish() const;

  /// Takes over what earlier requests found right, if the modules are the same.
  void recallChecks();
  /// Whether GDB is right as it is about another stack. If not, the Session is of no further use.
  bool needsNothingFor(std::vector<Address> frames, llvm::ArrayRef<AddressRange> settled);
  /// Whether a frame is under a table that is wrong there.
  bool hasWrongTableOnStack();
  /// Whether a frame has neither the compiler's CFI nor its module's companion.
  bool lacksPlansForStack() const;
  /// Null if the module has not been seen.
  const ModuleRecord *recordOf(const Objfile &module) const { return tracker.recordOf(module); }
  /// The module whose code or sections hold `address`, or null.
  const Objfile *moduleAt(Address address) const;
  /// A module that is quick to open, for what it tells of the CPU.
  const Objfile *anyModule() const;

  const std::string folder;
  Report report;
  std::vector<Objfile> modules;
  Script script;
  Inquiry inquiry;
  State state;
  Tracker tracker;

private:
  void wantModule(const Objfile &module);
  /// Evicts the companions of modules that are gone, if anything else is where they were.
  void evictStale();
  /// Adds the detours that the stack needs. `mayAdvise` if the user is about to look at it.
  llvm::Error followExceptions(std::vector<AddressRange> &settled, bool mayAdvise);
  /// Gives a library whose file was replaced the symbols of the build that runs, or none.
  llvm::Error followReplaced(const Objfile &module);
  /// The modules with tables, where the work of a stop can wait.
  std::vector<AddressRange> ordinaryCode() const;
  /// Tells GDB which stops need no look, and whether the resident can answer for its stacks.
  void allowShortCuts();
  void allowResident();
  // session_checks.cpp
  /// Overrules the tables that are wrong for this stack, and ends it at a false return address.
  /// These return whether GDB's frames hold as they are.
  llvm::Expected<bool> checkFrames();
  llvm::Expected<bool> checkTable(std::size_t frame);
  llvm::Expected<bool> checkDepth(std::size_t frame);
  llvm::Expected<bool> checkReturnAddress(std::size_t frame);
  llvm::Expected<bool> overrule(CompanionName::Kind kind, const Objfile &home,
                                const PlanTable &plans);
  ModuleAddress locate(FrameAddress frame);
  // session_frames.cpp
  /// Adds the companions for frames outside `settled`, as far as this report can be trusted.
  llvm::Error followFrames(std::vector<AddressRange> &settled);
  /// Wants a companion with these plans. Returns whether GDB has one already.
  llvm::Expected<bool> providePlans(const std::optional<MemoryCode> &code, Address place,
                                    const Objfile *home, const Module &host);
  llvm::Error eraseStubMarks(const Objfile &module);
  void hideMisreadTrampoline(const Image &program, const std::vector<AddressRange> &settled);
  void showTrampolines();

  SymbolFiles symbolFiles;
  std::vector<CheckedFrame> checked;
};

} // namespace clew::gdb
