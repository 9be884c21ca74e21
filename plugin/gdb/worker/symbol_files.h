// The companions that GDB has, and the commands that give it those it should have.
//
// Removing a symbol file clears all of the user's displays. So while there are any, a companion
// that is no longer needed stays, unless it is in the way.
#pragma once

#include "plugin/gdb/worker/script.h"

#include <set>

namespace clew::gdb {

/// The name of a file in the session's folder says what it is for.
struct CompanionName {
  enum class Kind : std::uint8_t {
    /// The three of gdb_companion.h.
    Objfile,
    StubMarks,
    StubEraser,
    /// A plan for one place in a module, which overrules that module's companion.
    Patch,
    Detours,
    /// Plans for code in no module.
    Loose,
    /// One FDE with its corrections, of a module that is not checked whole; or an inferred rule
    /// with the depth that a stack has shown.
    Correction,
    /// Ends the stack at a false return address.
    End,
    /// The build of a library that the process has, where GDB found another on disk.
    Original,
  };

  static std::optional<CompanionName> parse(llvm::StringRef name);
  std::string text() const;

  Kind kind = Kind::Objfile;
  /// Where in the process it has a say.
  AddressRange range;
  /// Tells its module's file and address from any other. Empty for loose code.
  std::string owner;
  std::string detail;
};

class SymbolFiles {
public:
  SymbolFiles(std::string folder, const Report &report);

  /// Whether GDB has this file from the session's folder, as a companion or as the debug file of
  /// one.
  bool isOurs(llvm::StringRef path) const;
  bool has(const std::string &name) const { return loaded.contains(name); }
  bool isEmpty() const { return loaded.empty() && misplaced.empty(); }
  /// Those of one kind that GDB has.
  std::vector<CompanionName> all(CompanionName::Kind kind) const;

  void want(const std::string &name, Address bias) { wanted[name] = bias; }
  /// GDB asks its symbol files in the order that it read them. This one is to come after all that
  /// are added, and so are the program's own symbols if `isFirmware`.
  void keepLast(const std::string &name, bool isFirmware) { last[name] = isFirmware; }
  /// Whether GDB asks the companion before the module.
  bool outranks(const std::string &name, const ListedModule &module) const;
  /// Has GDB read the module again, so that all companions outrank it.
  void demote(const ListedModule &module, Address bias);
  /// Has GDB forget the symbols and the CFI of a library, if it has them.
  void disown(const ListedModule &library);
  /// It must go, whatever that costs.
  void evict(const std::string &name) { evicted.insert(name); }
  /// Whether GDB has all that is wanted so far.
  bool isComplete() const;

  /// Removes those that are not wanted only if `tidies`.
  void writeChanges(Script &script, bool tidies) const;

private:
  bool canReadLibrariesAgain() const;
  /// Returns whether it wrote anything.
  bool writeDemotions(Script &script) const;

  const std::string folder;
  const Report &report;
  /// Each with its real path, by which alone GDB removes it.
  std::map<std::string, std::string> loaded;
  /// The paths of those that GDB has read, but not moved to their addresses.
  std::vector<std::string> misplaced;
  std::map<std::string, Address> wanted;
  std::map<std::string, bool> last;
  std::set<std::string> evicted;
  /// The bias of the program, if its symbols are to be read again.
  std::optional<Address> demotesProgram;
  bool demotesLibraries = false;
  std::set<std::string> disowned;
};

} // namespace clew::gdb
