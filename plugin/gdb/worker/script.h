// The commands that the worker has for GDB. Text from outside gets into them only as quoted data.
#pragma once

#include "disasm/support/address.h"
#include "plugin/gdb/worker/report.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/Error.h>

#include <map>

namespace clew::gdb {

class Script {
public:
  /// `folder` is the session's, whose path needs no quoting. `thread` is the selected one.
  Script(std::string folder, llvm::StringRef thread)
      : folder(std::move(folder)), attempt(("thread apply " + thread + " -s -q ").str()) {}

  /// None of these prints anything. `name` is that of a file in the folder.
  void addSymbolFile(llvm::StringRef name, Address bias);
  void removeSymbolFile(llvm::StringRef path);
  /// Trusts the scripts of the symbol files in the folder.
  void allowAutoLoad() { quiet += "add-auto-load-safe-path " + folder + "\n"; }
  /// Reads the program's symbols again, which puts them behind all other symbol files.
  void reloadSymbols(llvm::StringRef path, Address bias);
  /// The same for libraries, in two steps. GDB drops the vDSO with them.
  void forgetLibraries();
  void readLibraries(llvm::ArrayRef<std::string> paths, std::optional<Address> vdso);
  /// Makes the displays again, which GDB clears whenever a symbol file goes.
  void restore(llvm::ArrayRef<Display> displays);
  void set(llvm::StringRef variable, Address value);
  /// The work of a stop in this code can wait for a command that needs it.
  void defineOrdinaryCode(llvm::ArrayRef<AddressRange> ranges);
  /// Copies a file from the remote machine, if it can.
  void fetch(llvm::StringRef remotePath, llvm::StringRef name);
  /// These two write a file in the folder too, as far as there is no error.
  void dumpMemory(AddressRange range, llvm::StringRef name);
  void capture(llvm::ArrayRef<std::string> questions, llvm::StringRef name);

  /// Keeps GDB from reading some bytes, with a memory region. dumpMemory still reads them.
  void hide(AddressRange range);
  void hideNothing();
  bool isHiding = false;

  /// Lets the thread move, with no report of where it stops.
  void runQuietly(const llvm::Twine &command) {
    commands += ("with suppress-cli-notifications on -- " + command + "\n").str();
  }
  void showFrame() { commands += "frame\n"; }

  void print(llvm::StringRef text);
  /// Has the worker run again, on a new report.
  void work(llvm::StringRef request, unsigned frames, std::uint64_t number);

  void askForAnotherRound() { quiet += "echo\n"; }
  /// Whether the next report will have more to tell.
  bool needsAnotherRound() const { return !quiet.empty(); }
  llvm::Error write() const;

private:
  std::string folder;
  /// Goes before a command that may fail.
  std::string attempt;
  /// These run first, with their output dropped.
  std::string quiet;
  bool changesSymbolFiles = false;
  std::string commands;
  /// Further scripts that these use, by path.
  std::map<std::string, std::string> files;
};

/// GDB writes this once it has put a symbol file in its place. An error or Ctrl-C may come between.
inline std::string receiptOf(const std::string &symbolFile) { return symbolFile + ".placed"; }

/// The error names the file. It is a new file, since GDB may still be reading the old one.
llvm::Error replaceFile(const llvm::Twine &path, llvm::StringRef contents);

} // namespace clew::gdb
