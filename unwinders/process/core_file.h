// A Linux ELF core, as the kernel, `gcore` or QEMU writes it. Cores leave out most code, so the
// files of the program and its libraries stand in for it.
#pragma once

#include "disasm/formats/elf/elf_file.h"
#include "unwinders/process/process.h"

#include <map>

namespace clew {

class CoreFile : public Process {
public:
  /// Errors name the file at fault. A program that is not the core's is one. With no
  /// `programPath`, the core's own is looked for.
  static llvm::Expected<std::unique_ptr<CoreFile>> open(std::unique_ptr<llvm::MemoryBuffer> file,
                                                        llvm::StringRef corePath,
                                                        std::string programPath,
                                                        const SearchPaths &paths);

  CoreFile(const CodeFormat &format, ElfFile contents);

  std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const override;
  bool mayBeCode(Address address) const override;
  std::string whyUnreadable(Address address) const override;

  const ElfFile &outline() const { return core; }
  /// The contents of the first note of a type. Empty if there is none.
  llvm::StringRef note(std::uint32_t type) const;
  /// An entry of the auxiliary vector.
  std::optional<std::uint64_t> auxiliary(std::uint64_t key) const;
  /// All the words of `pr_reg` for one of `threads`.
  llvm::StringRef rawRegisters(std::size_t thread) const { return registerWords[thread]; }
  /// What the core itself holds, from `address` to the end of its segment.
  llvm::StringRef dumpedFrom(Address address) const;

  /// `file`, if there is one, supplies the constant memory that the core left out.
  void addModule(LoadedModule module, const ElfFile *file);

private:
  using Segments = std::map<Address, ElfSegment>;

  void readExtension(const ElfNote &extension);
  void readSignal();
  void readCommandLine();
  void readThread(llvm::StringRef status);

  ElfFile core;
  /// By start address.
  Segments dumped;
  Segments fromFiles;
  std::vector<std::shared_ptr<llvm::MemoryBuffer>> files;
  std::vector<llvm::StringRef> registerWords;
};

} // namespace clew
