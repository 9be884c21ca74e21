// A stopped program as a backtrace needs it: threads, memory and modules. A core file and a live
// process in a debugger both come down to this. Its addresses are the program's, not a file's.
#pragma once

#include "disasm/image/memory.h"
#include "disasm/isa/register_values.h"

namespace clew {

struct StoppedThread {
  std::uint64_t id = 0;
  /// The signal that stopped this thread, or zero.
  unsigned signal = 0;
  RegisterValues registers;
  /// The Windows exception that stopped it.
  std::optional<std::uint32_t> exceptionCode;
  std::string name;
  /// The signal's `si_code`, and the address that a fault was at.
  std::optional<std::int32_t> signalCode;
  std::optional<Address> faultAddress;
  /// Empty unless a debugger has it.
  SystemRegisters readSystem;
};

/// The registers in Linux's `pr_reg`. Nothing if it is too short to hold the pc.
std::optional<RegisterValues> registersInStatus(llvm::StringRef words, const CodeFormat &format);

/// Where files that a process names may be on this machine.
struct SearchPaths {
  /// A copy of the target's file system. If empty, this machine is the target.
  std::string sysroot;
  /// Each holds a `.build-id` tree.
  std::vector<std::string> debugDirectories;
  std::vector<std::string> debugFiles;
  /// Whether the servers in `$DEBUGINFOD_URLS` may be asked.
  bool mayDownload = false;
};

struct LoadedModule {
  enum class State : std::uint8_t {
    Found,
    /// It has no file, but all of its image is in memory: the vDSO, or a DLL in a full dump.
    InMemory,
    Missing,
    /// The only files by its name are other builds.
    Mismatched,
  };

  /// Its path as the program knew it.
  std::string name;
  State state = State::Missing;
  /// The file that was found, or the one that did not match.
  std::string path;
  /// Its separate debug file, if it has one.
  std::string debugPath;
  std::vector<std::uint8_t> buildId;
  AddressRange range;
  /// Where other images may lie within `range`, the parts of it that are this one's.
  std::vector<AddressRange> pieces;
  /// What was added to the file's addresses.
  Address bias = 0;
  bool isProgram = false;
  /// Those of its file, if that has been read.
  std::optional<std::uint32_t> processorFlags;
};

class Process : public Memory {
public:
  using Memory::Memory;

  bool isKnownCode(Address address) const override {
    return mayBeCode(address) && moduleAt(address);
  }
  std::uint32_t processorFlagsAt(Address address) const override;
  /// Completes "the memory at 0x1234 ...".
  virtual std::string whyUnreadable(Address /*address*/) const { return "cannot be read"; }
  /// For a return address that cannot be one: a keyword and a clause, if something other than a
  /// smashed stack is the likely cause. `isFirst` if no other has been found right.
  virtual std::optional<std::pair<llvm::StringRef, std::string>>
  excuseFor(Address /*returnAddress*/, bool /*isFirst*/) const {
    return std::nullopt;
  }
  const LoadedModule *moduleAt(Address address) const;

  /// There a zero return address ends every stack, and system libraries keep a frame pointer.
  bool isWindows = false;
  std::string commandLine;
  /// Why it stopped, in words.
  std::vector<std::string> causes;
  SearchPaths paths;
  std::vector<StoppedThread> threads;
  std::vector<LoadedModule> modules;
  /// What a reader of the backtraces should know about their source.
  std::vector<std::string> warnings;
};

} // namespace clew
