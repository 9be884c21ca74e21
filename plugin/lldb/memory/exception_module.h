// Takes LLDB across a microcontroller's exception frames, with a module at the addresses that
// handlers return to.
#pragma once

#include "plugin/lldb/memory/mapped_module.h"
#include "plugin/lldb/memory/process_view.h"

#include <map>
#include <mutex>

namespace clew {

/// The process stack pointer, which a stub may not offer.
class ProcessStack {
public:
  /// The stub's, or else the one that was given at this stop.
  std::optional<Address> find(lldb::SBTarget target) const;
  llvm::Error give(lldb::SBTarget target, Address address);

private:
  /// A process, and one of its stops.
  using Moment = std::pair<std::uint32_t, std::uint32_t>;

  mutable std::mutex mutex;
  Moment moment;
  std::optional<Address> given;
};

class ExceptionModules {
public:
  explicit ExceptionModules(ScratchFolder &scratch) : scratch(scratch) {}

  /// Does nothing unless `token` is one. Returns whether LLDB's plans changed.
  bool cover(const lldb::SBTarget &target, const Architecture &abi, Address token);
  void removeStale(const lldb::SBTarget &target);
  void remove(const lldb::SBTarget &target);

  ProcessStack processStack;

private:
  struct Mapping {
    MappedModule module;
    std::optional<Address> processStack;
    std::vector<Address> foreignTokens;
  };

  ScratchFolder &scratch;
  std::vector<Mapping> mappings;
};

} // namespace clew
