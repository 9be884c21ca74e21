// A stopped program as a backtrace needs it: threads, memory and modules. A core file and a live
// process in a debugger both come down to this. Its addresses are the program's, not a file's.
#pragma once

#include "disasm/architecture.h"

#include <llvm/ADT/ArrayRef.h>

#include <array>

namespace clew {

/// The registers of one frame, as far as they are known.
class RegisterValues {
public:
  std::optional<std::uint64_t> get(Register reg) const {
    return reg < values.size() ? values[reg] : std::nullopt;
  }
  void set(Register reg, std::optional<std::uint64_t> value) {
    if (reg < values.size())
      values[reg] = value;
  }

  CodeAddress pc;

private:
  std::array<std::optional<std::uint64_t>, RegisterSet::capacity> values;
};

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
};

class Snapshot {
public:
  Snapshot(const Architecture &architecture, bool isBigEndian)
      : architecture(architecture), isBigEndian(isBigEndian) {}
  Snapshot(const Snapshot &) = delete;
  Snapshot &operator=(const Snapshot &) = delete;
  virtual ~Snapshot() = default;

  /// Fills `bytes` up to the first that cannot be read, and returns how many it filled.
  virtual std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const = 0;
  /// False only if the program surely could not run code there.
  virtual bool mayBeCode(Address address) const = 0;
  /// Completes "the memory at 0x1234 ...".
  virtual std::string whyUnreadable(Address /*address*/) const { return "cannot be read"; }

  /// An unsigned integer of 1, 2, 4 or 8 bytes.
  std::optional<std::uint64_t> readInteger(Address address, unsigned size) const;
  std::optional<Address> readPointer(Address address) const {
    return readInteger(address, architecture.pointerSize);
  }
  /// As many of `size` bytes as can be read.
  std::string readBytes(Address address, std::size_t size) const;
  const LoadedModule *moduleAt(Address address) const;
  /// Wraps round as the CPU's arithmetic does.
  Address wrapped(Address address) const;

  const Architecture &architecture;
  const bool isBigEndian;
  /// There a zero return address ends every stack, and system libraries keep a frame pointer.
  bool isWindows = false;
  std::vector<StoppedThread> threads;
  std::vector<LoadedModule> modules;
  /// What a reader of the backtraces should know about their source.
  std::vector<std::string> warnings;
};

} // namespace clew
