// One of GDB's modules: its files on this machine, and where they are in the process.
#pragma once

#include "plugin/gdb/worker/report.h"
#include "unwinders/module/module.h"
#include "unwinders/module/policy.h"

namespace clew::gdb {

class Objfile {
public:
  Objfile(const ListedModule &listed, llvm::StringRef folder, std::uint64_t nativePid);

  /// For people.
  std::string name() const;
  /// Stays the same while GDB has the same files at the same addresses.
  const std::string &key() const { return ownKey; }
  /// Differs from one request to the next if the file was written. Empty if there is none.
  const std::string &stamp() const;

  /// Its path on the remote machine, if that is where GDB reads it.
  std::optional<std::string> remotePath() const;
  /// The name in the session's folder for the copy of such a file.
  std::string copyName() const { return key() + ".remote"; }
  /// The file on this machine, which is GDB's own unless useMappedFile was called.
  const std::string &file() const { return path; }
  /// For a process that maps another file than GDB has read, with its first byte at `start`.
  void useMappedFile(const std::string &file, Address start);

  bool hasFile() const { return !stamp().empty(); }
  /// Whether the file that GDB has read was deleted since.
  bool isGone() const;
  llvm::Expected<Module> open(Access access = Access::Copy) const;
  /// For checks. Null if it cannot be read. It lasts until the file is written.
  const Module *mapped() const;
  /// Fails if `elf` is not laid out like the file that GDB loaded.
  llvm::Expected<Address> biasOf(const ElfFile &elf) const;

  /// Leaves a process to put its companion into the cache, for as long as `folder` is there.
  void analyseInBackground(const std::string &folder) const;

  /// These three are much quicker than the analysis.
  SectionSizes sizes() const;
  bool isFirmware() const;
  /// The code that has the compiler's CFI, at GDB's addresses. Empty if the file cannot be used.
  std::vector<AddressRange> compilerCoverage() const;

  const ListedModule &listed;

private:
  std::string ownKey;
  mutable std::optional<std::string> ownStamp;
  std::string path;
  std::string debugPath;
  bool isRemote = false;
  std::optional<Address> mappedAt;
};

} // namespace clew::gdb
