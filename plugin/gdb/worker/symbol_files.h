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
  /// Those of one kind that GDB has.
  std::vector<CompanionName> all(CompanionName::Kind kind) const;

  void want(const std::string &name, Address bias) { wanted[name] = bias; }
  /// GDB asks its symbol files in the order that it read them. This one is to come after all that
  /// are added, and so are the program's own symbols if `isFirmware`.
  void keepLast(const std::string &name, bool isFirmware) { last[name] = isFirmware; }
  /// It must go, whatever that costs.
  void evict(const std::string &name) { evicted.insert(name); }
  /// Whether GDB has all that is wanted so far.
  bool isComplete() const;

  /// Removes those that are not wanted only if `tidies`.
  void writeChanges(Script &script, bool tidies) const;

private:
  const std::string folder;
  const Report &report;
  /// Each with its real path, by which alone GDB removes it.
  std::map<std::string, std::string> loaded;
  std::map<std::string, Address> wanted;
  std::map<std::string, bool> last;
  std::set<std::string> evicted;
};

} // namespace clew::gdb
