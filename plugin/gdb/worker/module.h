// One of GDB's modules: its files on this machine, and where they are in the process.
#pragma once

#include "plugin/gdb/worker/report.h"
#include "unwinders/output/module_files.h"

namespace clew::gdb {

class Module {
public:
  Module(const ListedModule &listed, llvm::StringRef folder);

  /// For people.
  std::string name() const;
  /// Stays the same while GDB has the same files at the same addresses.
  std::string key() const;
  /// Changes when the file is written.
  std::string stamp() const;

  /// Its path on the remote machine, if that is where GDB reads it.
  std::optional<std::string> remotePath() const;
  /// The name in the session's folder for the copy of such a file.
  std::string copyName() const { return key() + ".remote"; }
  bool hasFile() const;
  llvm::Expected<ModuleFiles> open() const;
  /// Fails if `elf` is not laid out like the file that GDB loaded.
  llvm::Expected<Address> biasOf(const ElfFile &elf) const;

  /// The code that has the compiler's CFI, at GDB's addresses, and its share of all the code.
  struct Survey {
    std::vector<AddressRange> covered;
    double share = 0;
  };
  /// Much quicker than the analysis. Empty if the file cannot be used.
  std::optional<Survey> survey() const;
  /// Whether it has so much code that the analysis would be a long wait.
  bool isLarge() const;

  const ListedModule &listed;

private:
  std::string path;
  std::string debugPath;
};

} // namespace clew::gdb
