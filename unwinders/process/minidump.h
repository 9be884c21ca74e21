// A minidump, as Windows, Breakpad or Crashpad writes it. It seldom holds any code, so the modules'
// files stand in for that.
#pragma once

#include "disasm/formats/image_file.h"
#include "unwinders/process/process.h"

#include <llvm/Object/Minidump.h>

namespace clew {

class Minidump final : public Process {
public:
  /// The error does not name the file.
  static llvm::Expected<std::unique_ptr<Minidump>>
  open(std::unique_ptr<llvm::MemoryBuffer> contents);

  Minidump(const Architecture &cpu, std::unique_ptr<llvm::MemoryBuffer> contents,
           std::unique_ptr<llvm::object::MinidumpFile> parsed)
      : Process({cpu}), contents(std::move(contents)), dump(std::move(parsed)) {}

  /// The error says how the program differs from the dump's. `programPath` may be empty.
  llvm::Error findFiles(llvm::StringRef programPath, llvm::StringRef dumpPath);

  std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const override;
  bool mayBeCode(Address address) const override;
  std::string whyUnreadable(Address /*address*/) const override { return "is not in the dump"; }

private:
  using ByteRange = llvm::ArrayRef<std::uint8_t>;

  /// What a dump says of a module's file.
  struct Identity {
    std::uint32_t timestamp = 0;
    std::uint32_t size = 0;
    std::vector<std::uint8_t> codeView;

    /// How a Windows file differs from it. Empty if it does not.
    std::string differenceFrom(const ImageFile &image, const Architecture &cpu) const;
  };

  llvm::Error readStreams();
  void readNames();
  llvm::Error readThreads();
  llvm::Error readException();
  llvm::Error readMemory();
  llvm::Error readModules();
  llvm::Expected<RegisterValues> readContext(llvm::minidump::LocationDescriptor location) const;
  llvm::Error addMemory(const llvm::minidump::MemoryDescriptor &range);
  void addMemory(Address start, ByteRange bytes);
  ByteRange dumpedFrom(Address address) const;
  const ImageFile *fileOf(const LoadedModule *module) const {
    return module ? files[module - modules.data()].get() : nullptr;
  }
  // minidump_files.cpp
  llvm::Error findElfFiles(llvm::StringRef programPath, llvm::StringRef dumpPath);
  llvm::Error adoptWindowsProgram(llvm::StringRef programPath);
  void adopt(std::size_t index, std::unique_ptr<ImageFile> file, llvm::StringRef where);
  void findLibrary(std::size_t index, llvm::ArrayRef<std::string> folders);

  std::unique_ptr<llvm::MemoryBuffer> contents;
  std::unique_ptr<llvm::object::MinidumpFile> dump;
  /// By start address. None lies within another.
  std::map<Address, ByteRange> memory;
  std::vector<AddressRange> executable;
  /// One of each for each of `modules`.
  std::vector<Identity> identities;
  std::vector<std::unique_ptr<ImageFile>> files;
};

} // namespace clew
