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
  const LoadedModule *moduleAt(Address address) const;

  /// There a zero return address ends every stack, and system libraries keep a frame pointer.
  bool isWindows = false;
  std::vector<StoppedThread> threads;
  std::vector<LoadedModule> modules;
  /// What a reader of the backtraces should know about their source.
  std::vector<std::string> warnings;
};

} // namespace clew
